//! Reads and writes one connection on the thread that waits for it, so that no request wakes another thread.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{timeout, timeout_at};
use tokio_postgres::{AsyncMessage, Client, Notification};

use super::config::PostgresConfig;
use crate::jobs::store::error::{Result, StoreError};

/// PostgreSQL logs a connection that closes without telling it. One that does not answer gets only this long.
const CLOSING_WAIT: Duration = Duration::from_millis(100);

/// It must be dropped after its client, and not on an async thread.
pub(super) struct Socket {
    runtime: Runtime,
    /// It ends with the connection.
    task: JoinHandle<()>,
    notifications: UnboundedReceiver<Notification>,
}

impl Socket {
    pub fn connect(config: &PostgresConfig) -> Result<(Client, Self)> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build()?;
        let (client, mut connection) = runtime.block_on(config.config.connect(config.tls.clone()))?;
        let (sender, notifications) = unbounded_channel();
        let mut messages = stream::poll_fn(move |context| connection.poll_message(context));
        let task = runtime.spawn(async move {
            while let Some(message) = messages.next().await {
                match message {
                    Ok(AsyncMessage::Notification(notification)) => _ = sender.send(notification),
                    Ok(_) => {}
                    // Its requests hear only that it has closed.
                    Err(error) => return tracing::info!(error = %StoreError::from(error), "a connection has ended"),
                }
            }
        });
        Ok((client, Self { runtime, task, notifications }))
    }

    pub fn block_on<T>(&self, request: impl Future<Output = T>) -> T {
        self.runtime.block_on(request)
    }

    /// Waits for notifications. There are none if `deadline` comes first, or the connection has closed.
    pub fn notifications(&mut self, deadline: Instant) -> Vec<Notification> {
        let mut heard = Vec::new();
        let hearing = self.notifications.recv_many(&mut heard, usize::MAX);
        _ = self.runtime.block_on(async { timeout_at(deadline.into(), hearing).await });
        heard
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        _ = self.runtime.block_on(async { timeout(CLOSING_WAIT, &mut self.task).await });
    }
}
