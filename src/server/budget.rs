//! What calls may take of a server, from a request's first byte to its reply's last.
//!
//! ```text
//! arriving ─► light or heavy ─► replies
//! ```
//!
//! A message holds a share of one of these until it has a share of the next, so nothing waits in a circle. Only `arriving`
//! refuses. Whatever is small enough is covered by its call's own room, and waits for nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use proofhouse_batch::jobs::Name;
use proofhouse_batch::{Limits, Refusals};
use tokio::time::{Instant, sleep_until};
use tonic::Status;

use super::allowance::{Allowance, Share};
use super::errors::retry_later;
use super::offload::Offload;

/// A call's own room for the bytes of a message in either direction, and for the work on a request.
pub const OWN_MESSAGE_BYTES: usize = 64 << 10;
const OWN_WORK_BYTES: usize = 128 << 10;
/// A request that costs more is worked on away from the network threads, and waits only for others like it.
const HEAVY_BYTES: usize = 8 << 20;
/// A transfer is slow once it is `SLACK` behind this many bytes a second.
const LEAST_RATE: u32 = 128 << 10;
const SLACK: Duration = Duration::from_secs(3);

pub struct Budget {
    pub limits: Limits,
    calls: Allowance<Name>,
    /// In KiB, as are the next three.
    arriving: Allowance<Name>,
    light: Allowance<Name>,
    heavy: Allowance<Name>,
    replies: Allowance<Name>,
    /// For each client, when its requests so far would have been done at the rate that is allowed.
    paced_until: Mutex<HashMap<Name, Instant>>,
    heavy_threads: Offload,
    refusals: Refusals,
}

/// One call's place in the budget. The call counts until its last clone is dropped.
#[derive(Clone)]
pub struct Account(Arc<AccountState>);

struct AccountState {
    budget: Arc<Budget>,
    client: Name,
    _call: Share,
    /// Whichever request has a clone is in the call's own room.
    own_room: Arc<()>,
}

/// A request, or what has been made of it, with the memory that it is counted at.
pub struct Held<T> {
    pub value: T,
    pub charge: Charge,
}

pub struct Charge {
    _room: Result<Share, Arc<()>>,
    bytes: usize,
    /// Where a heavy request is worked on.
    threads: Option<Offload>,
}

/// Watches a transfer, and ends it if it is slow while others wait for what it holds.
pub struct Pace<'a> {
    account: &'a Account,
    slack: Duration,
}

#[derive(Clone, Copy)]
pub enum Holding {
    Nothing,
    Arriving,
    Reply,
    /// A stream's unanswered requests too.
    RequestsAndReply,
}

fn kibibytes(bytes: usize) -> u64 {
    bytes.div_ceil(1024) as u64
}

impl Budget {
    pub fn new(limits: Limits, heavy_threads: Offload, refusals: Refusals) -> Self {
        let [arriving, light, heavy, replies] =
            [2, 1, 4, 1].map(|eighths| Allowance::new(limits.call_bytes / 1024 / 8 * eighths));
        let (calls, paced_until) = (Allowance::new(limits.calls), Mutex::default());
        Self { limits, calls, arriving, light, heavy, replies, paced_until, heavy_threads, refusals }
    }

    pub fn open_account(self: Arc<Self>, client: Name) -> Result<Account, Status> {
        let Some(_call) = self.calls.try_take(&client, 1) else {
            return Err(self.refuse("max-calls", "too many calls are in progress"));
        };
        Ok(Account(AccountState { budget: self, client, _call, own_room: Arc::new(()) }.into()))
    }

    fn refuse(&self, limit: &'static str, cause: &str) -> Status {
        self.refusals.count(limit);
        retry_later(format!("{cause} for {limit}; try again"))
    }
}

impl Account {
    pub fn limits(&self) -> &Limits {
        &self.0.budget.limits
    }

    /// Counts a request against its client's rate, which allows a second's worth at once. Past that, a call's first request is
    /// refused, and a later one waits.
    pub async fn count_request(&self, is_first: bool) -> Result<(), Status> {
        let (AccountState { budget, client, .. }, second) = (&*self.0, Duration::from_secs(1));
        let due = {
            let (mut clients, now) = (budget.paced_until.lock(), Instant::now());
            let until = clients.entry(client.clone()).or_insert(now);
            let next = now.max(*until) + second.div_f64(budget.limits.requests_per_second.max(1) as f64);
            if next > now + second && is_first {
                return Err(budget.refuse("max-requests-per-second", "this client sends too many requests"));
            }
            *until = next;
            (next > now + second).then(|| next - second)
        };
        if let Some(due) = due {
            sleep_until(due).await;
        }
        Ok(())
    }

    /// Room for so many bytes of a request that is still arriving.
    pub fn arriving_room(&self, bytes: usize) -> Result<Option<Share>, Status> {
        let AccountState { budget, client, .. } = &*self.0;
        let refuse = || budget.refuse("max-call-bytes", "too many large messages are arriving at once");
        (bytes > OWN_MESSAGE_BYTES)
            .then(|| budget.arriving.try_take(client, kibibytes(bytes)).ok_or_else(refuse))
            .transpose()
    }

    /// Waits until a request that takes so many bytes may be worked on.
    pub async fn charge(&self, bytes: usize) -> Charge {
        let AccountState { budget, client, own_room, .. } = &*self.0;
        let _room = match bytes {
            ..=OWN_WORK_BYTES if Arc::strong_count(own_room) == 1 => Err(own_room.clone()),
            ..=HEAVY_BYTES => Ok(budget.light.take(client, kibibytes(bytes)).await),
            _ => Ok(budget.heavy.take(client, kibibytes(bytes)).await),
        };
        Charge { _room, bytes, threads: (bytes > HEAVY_BYTES).then(|| budget.heavy_threads.clone()) }
    }

    /// Room for work that takes more than its request shows. A heavy request cannot wait for it, as all might do so at once.
    pub async fn more_room(&self, charge: &Charge, bytes: usize) -> Result<Option<Share>, Status> {
        let AccountState { budget, client, .. } = &*self.0;
        match &charge.threads {
            _ if bytes <= OWN_WORK_BYTES.max(charge.bytes) => Ok(None),
            None => Ok(Some(budget.heavy.take(client, kibibytes(bytes)).await)),
            Some(_) => {
                let room = budget.heavy.try_take(client, kibibytes(bytes - charge.bytes));
                room.map(Some).ok_or_else(|| budget.refuse("max-call-bytes", "too many large requests are in progress"))
            }
        }
    }

    /// The threads for work that would hold up the network.
    pub fn heavy_threads(&self) -> &Offload {
        &self.0.budget.heavy_threads
    }

    /// Waits for room to make and send a reply.
    pub async fn reply_room(&self, bytes: usize) -> ReplyRoom {
        let AccountState { budget, client, .. } = &*self.0;
        ReplyRoom(if bytes > OWN_MESSAGE_BYTES {
            Some(budget.replies.take(client, kibibytes(bytes)).await)
        } else {
            None
        })
    }

    pub fn pace(&self) -> Pace<'_> {
        Pace { account: self, slack: SLACK }
    }
}

pub struct ReplyRoom(Option<Share>);

impl ReplyRoom {
    /// Keeps only what the encoded reply takes.
    pub fn shrink(&mut self, bytes: usize) {
        self.0.take_if(|_| bytes <= OWN_MESSAGE_BYTES);
        self.0.iter_mut().for_each(|share| share.shrink(kibibytes(bytes)));
    }

    pub fn is_shared(&self) -> bool {
        self.0.is_some()
    }
}

impl<T: Send + 'static> Held<T> {
    /// Does work that grows with the request. The charge goes with it, as it runs on even if the caller leaves.
    pub async fn map<U: Send + 'static>(
        self,
        work: impl FnOnce(T) -> Result<U, Status> + Send + 'static,
    ) -> Result<Held<U>, Status> {
        let threads = self.charge.threads.clone();
        let work = move || Ok(Held { value: work(self.value)?, charge: self.charge });
        match threads {
            Some(threads) => threads.run(|_| work()).await?,
            None => work(),
        }
    }

    /// The same on threads of the work's own. It is told whether the caller has left.
    pub async fn map_on<U: Send + 'static>(
        self,
        threads: &Offload,
        work: impl FnOnce(T, &(dyn Fn() -> bool + Sync)) -> Result<U, Status> + Send + 'static,
    ) -> Result<Held<U>, Status> {
        threads.run(|is_gone| Ok(Held { value: work(self.value, is_gone)?, charge: self.charge })).await?
    }
}

impl Pace<'_> {
    /// Waits for the client to send or to read. Only this time counts against it.
    pub async fn wait<T>(&mut self, holds: Holding, transfer: impl Future<Output = T>) -> Result<T, Status> {
        let AccountState { budget, client, .. } = &*self.account.0;
        let allowances: &[_] = match holds {
            Holding::Nothing => return Ok(transfer.await),
            Holding::Arriving => &[&budget.arriving],
            Holding::Reply => &[&budget.replies],
            Holding::RequestsAndReply => &[&budget.arriving, &budget.light, &budget.heavy, &budget.replies],
        };
        let deadline = Instant::now() + self.slack;
        let in_the_way = async {
            sleep_until(deadline).await;
            select_all(allowances.iter().map(|allowance| Box::pin(allowance.shortage(client)))).await;
        };
        let done = tokio::select! {
            biased;
            done = transfer => done,
            () = in_the_way => return Err(budget.refuse("max-call-bytes", "this call was slow to send or to read, while others waited")),
        };
        self.slack = deadline.saturating_duration_since(Instant::now());
        Ok(done)
    }

    pub fn moved(&mut self, bytes: usize) {
        self.slack = SLACK.min(self.slack + Duration::from_secs(bytes as u64) / LEAST_RATE);
    }
}
