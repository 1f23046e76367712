//! A server's side: a bench for each worker that is about.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_nats::connection::State;
use futures_util::StreamExt;
use parking_lot::Mutex;
use proofhouse_verifier::{Check, VerifiedBundle};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Greeting, InHand, Link, LinkError, Report, Worker, decode};
use crate::jobs::{Bench, Codec, Name, Progress, Setback, Wanted, guess};
use crate::schedule::Presence;

/// A worker that has said nothing for this long, or for its lease, is given no more bundles.
const SILENCE: Duration = Duration::from_secs(5);
/// No worker keeps a bundle through a longer silence.
pub const LONGEST_LEASE: Duration = Duration::from_secs(3600);
const MOST_WORKERS: usize = 4096;
/// How often a task is looked for.
const LOOK: Duration = Duration::from_secs(1);

/// The workers, as one server sees them.
pub struct Cluster {
    post: Arc<Post>,
    seats: Mutex<BTreeMap<Arc<str>, Arc<Seat>>>,
}

/// What all of a server's seats share.
struct Post {
    link: Link,
    runtime: Handle,
    codec: &'static dyn Codec,
    largest_report: u64,
    /// It starts the name of each of this server's tasks.
    prefix: Name,
}

/// One worker.
struct Seat {
    post: Arc<Post>,
    name: Arc<str>,
    last: watch::Sender<(Greeting, Instant)>,
}

impl Cluster {
    /// Starts listening for workers, on the current Tokio runtime.
    pub async fn join(link: Link, codec: &'static dyn Codec, largest_report: u64) -> Result<Arc<Self>, LinkError> {
        let mut greetings = link.client.subscribe(Link::GREETINGS).await?;
        let post = Post { link, runtime: Handle::current(), codec, largest_report, prefix: Name::random() };
        let cluster = Arc::new(Self { post: post.into(), seats: Mutex::default() });
        let listener = Arc::downgrade(&cluster);
        tokio::spawn(async move {
            while let Some(greeting) = greetings.next().await
                && let Some(cluster) = Weak::upgrade(&listener)
            {
                decode(&greeting.payload[..greeting.payload.len().min(1024)])
                    .into_iter()
                    .for_each(|greeting| cluster.greet(greeting));
            }
        });
        Ok(cluster)
    }

    fn greet(&self, greeting: Greeting) {
        let (mut seats, Worker { name, hardware, .. }) = (self.seats.lock(), &greeting.worker);
        if let Some(seat) = seats.get(&**name) {
            seat.last.send_replace((greeting, Instant::now()));
        } else if seats.len() < MOST_WORKERS && Name::parse("a worker's name", name).is_ok() {
            tracing::info!(worker = name, hardware, "a worker has joined");
            let (name, last) = (Arc::<str>::from(&**name), watch::Sender::new((greeting, Instant::now())));
            seats.insert(name.clone(), Seat { post: self.post.clone(), name, last }.into());
        }
    }

    fn present(&self) -> Vec<Arc<Seat>> {
        let mut seats = self.seats.lock();
        for (worker, _) in seats.extract_if(.., |_, seat| seat.has_been_silent_for(LONGEST_LEASE)) {
            tracing::info!(worker = &*worker, "a worker has left");
        }
        seats.values().filter(|seat| !seat.has_been_silent_for(SILENCE)).cloned().collect()
    }

    /// The workers that are about.
    pub fn workers(&self) -> Vec<Worker> {
        self.present().iter().map(|seat| seat.last.borrow().0.worker.clone()).collect()
    }

    /// A bench for each of them.
    pub fn benches(&self) -> Vec<Arc<dyn Bench>> {
        self.present().into_iter().map(|seat| seat as Arc<dyn Bench>).collect()
    }
}

impl Seat {
    /// Or for its lease, if that is shorter.
    fn has_been_silent_for(&self, span: Duration) -> bool {
        let (greeting, heard) = &*self.last.borrow();
        heard.elapsed() >= span.min(greeting.worker.lease)
    }

    fn in_hand(&self) -> Option<InHand> {
        self.last.borrow().0.task.clone()
    }

    /// Takes the task's report if there is one, and otherwise sees to it that the worker can get at the task.
    async fn look(&self, task: &str, checks: &[u8], is_first: bool) -> Result<Option<Vec<u8>>, LinkError> {
        let Post { link, largest_report, .. } = &*self.post;
        if !is_first && let Some(report) = link.get(&Link::report(task), *largest_report).await? {
            return Ok(Some(report));
        }
        if is_first || link.length(task).await?.is_none() {
            link.put(task, checks).await?;
        }
        // An offer waits its turn at a busy worker. One that is idle has lost it.
        if is_first || self.in_hand().is_none() {
            link.client.publish(Link::offers(&self.name), task.to_owned().into()).await?;
        }
        Ok(None)
    }

    async fn report(&self, task: &str, checks: &[u8]) -> Report {
        let mut announcements = self.post.link.client.subscribe(Link::announcements(task)).await.ok();
        let (mut is_first, mut was_failing) = (true, false);
        loop {
            match self.look(task, checks, std::mem::take(&mut is_first)).await {
                Ok(Some(report)) => return decode(&report).unwrap_or(Err("its report cannot be read".into())),
                Ok(None) => was_failing = false,
                Err(error) if !std::mem::replace(&mut was_failing, true) => {
                    tracing::warn!(%error, "NATS fails; the task will be sent again")
                }
                Err(_) => {}
            }
            let announced = async { announcements.as_mut()?.next().await };
            if let Ok(None) = timeout(LOOK, announced).await {
                sleep(LOOK).await;
            }
        }
    }

    /// Passes on the worker's progress, for as long as the task is wanted and the worker's lease holds.
    async fn follow(&self, task: &str, wanted: Wanted<'_>) -> Setback {
        let (mut greetings, mut done) = (self.last.subscribe(), 0.0);
        while !self.has_been_silent_for(LONGEST_LEASE) {
            let is_waiting = self.in_hand().is_some_and(|in_hand| in_hand.name != task);
            _ = timeout(LOOK / 4, greetings.changed()).await;
            let own = self.in_hand().filter(|in_hand| in_hand.name == task);
            done = own.map_or(done, |own| f64::from(own.percent.min(100)) / 100.0);
            let progress = if is_waiting && done == 0.0 { Progress::Waiting } else { Progress::Share(done) };
            if wanted(progress).is_break() {
                return Setback::Stopped;
            }
        }
        let has_left = self.last.borrow().0.worker.lease.is_zero();
        match self.post.link.client.connection_state() {
            State::Connected if !has_left => Setback::Faulty("it died or fell silent".into()),
            _ => Setback::Stopped,
        }
    }
}

impl Bench for Seat {
    fn presence(&self) -> Presence {
        let Greeting { worker, task } = &self.last.borrow().0;
        let foreign = task.as_ref().filter(|task| !task.name.starts_with(self.post.prefix.as_str()));
        let backlog = foreign.map_or(0.0, |InHand { percent, elapsed, .. }| {
            let done = f64::from(*percent.clamp(&10, &100)) / 100.0;
            // A task that has only just begun gives no measure, but is not nothing.
            elapsed.clamp(&(LOOK / 10), &LONGEST_LEASE).as_secs_f64() * (1.0 - done) / done
        });
        Presence { name: self.name.clone(), guess: guess(worker.threads), backlog }
    }

    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback> {
        let Post { link, runtime, codec, prefix, .. } = &*self.post;
        let task = format!("{prefix}-{}", Name::random());
        let (claims, encoded) = (checks.iter().flat_map(Check::claim).collect(), codec.encode(&checks));
        drop(checks);
        let reported = runtime.block_on(async {
            tokio::select! {
                report = self.report(&task, &encoded) => report.map_err(|error| Setback::Faulty(format!("{error:.256}"))),
                setback = self.follow(&task, wanted) => Err(setback),
            }
        });
        // A worker that finds the checks gone stops. Whatever this misses ages out.
        let link = link.clone();
        runtime.spawn(async move { _ = (link.delete(&task).await, link.delete(&Link::report(&task)).await) });
        VerifiedBundle::verify(claims, reported?)
            .map_err(|error| Setback::Faulty(format!("its proof does not verify: {error}")))
    }
}
