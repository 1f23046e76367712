//! Carrying on across a restart of a server, or a cut in the network.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tonic::Status;

use super::connection::Connection;
use super::servers::{Servers, is_outage};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A try that fails after this long had been working, so a new outage starts with it.
const WORKING: Duration = Duration::from_secs(20);

impl Servers {
    /// As [`Self::call`], but when no server can be reached it tries them all again, after pauses that grow to five seconds.
    /// It gives up once an outage has lasted for `patience`. `on_outage` is told of each outage once.
    pub async fn persist<T, F>(
        &self,
        patience: Duration,
        mut on_outage: impl FnMut(&Status),
        mut call: impl FnMut(Connection) -> F,
    ) -> Result<T, Status>
    where
        F: Future<Output = Result<T, Status>>,
    {
        let mut outage = None;
        loop {
            let tried = Instant::now();
            let status = match self.call(&mut call).await {
                Err(status) if is_outage(&status) => status,
                answer => return answer,
            };
            outage.take_if(|_| tried.elapsed() > WORKING);
            let (since, pause) = outage.get_or_insert_with(|| {
                on_outage(&status);
                (Instant::now(), FIRST_PAUSE)
            });
            if since.elapsed() >= patience {
                return Err(status);
            }
            sleep(std::mem::replace(pause, LONGEST_PAUSE.min(2 * *pause))).await;
        }
    }
}
