//! The queue of checks that wait for a verdict: admission, and round-robin batching over callers.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use proofhouse_verifier::{Bulk, Check, Pending, Refusal, RefusalKind, Verdict};
use tokio::sync::oneshot;

use crate::Limits;
use crate::metrics::NONE;

/// The most steps of one chain that are hashed in one batch: about a millisecond.
pub(super) const SLICE_STEPS: u64 = 4096;

/// Requests of at most this share of `max-waiting-verdict-bytes` may pass it by the second share, so large ones cannot shut them out.
const SMALL_REQUEST_SHARE: u64 = 128;
const RESERVED_SHARE: u64 = 8;

/// How large a batch is to be.
#[derive(Clone, Copy)]
pub(super) struct BatchSize {
    /// There is no batch unless this many checks are waiting.
    fewest_checks: usize,
    max_checks: usize,
    most_hashes: u64,
}

impl BatchSize {
    /// A few milliseconds of work for one core, and many times as many checks as it has SIMD lanes.
    pub const SMALL: Self = Self { fewest_checks: 1, max_checks: 256, most_hashes: 1 << 18 };

    pub fn bulk(Bulk { fewest_checks, most_hashes }: Bulk) -> Self {
        Self { fewest_checks, max_checks: 1 << 15, most_hashes }
    }
}

pub(super) struct Queue {
    pub limits: Limits,
    callers: HashMap<u64, Caller>,
    /// The callers that have checks waiting, in the order of their turns.
    round_robin: VecDeque<u64>,
    /// Bytes of checks that are waiting or being hashed.
    bytes: u64,
    /// Checks that are waiting.
    waiting: usize,
    next_caller: u64,
    finished: Vec<Caller>,
}

/// A request's checks and verdicts. It is built and freed outside the queue's lock, as it may have a million of them.
pub(super) struct Caller {
    verdicts: Vec<Option<Verdict>>,
    unanswered: usize,
    waiting: VecDeque<(Ticket, Pending<Check>)>,
    /// The bytes of the checks that are waiting.
    bytes: u64,
    reply: oneshot::Sender<Vec<Verdict>>,
}

/// Where a check's verdict belongs, and what the check costs.
pub(super) struct Ticket {
    caller: u64,
    index: usize,
    bytes: u64,
    /// The most hashes that it needs in one batch.
    hashes: u64,
    pub kind: &'static str,
}

/// A check's verdict, or the check if it needs another turn.
type Outcome = ControlFlow<Verdict, Pending<Check>>;

/// Pairs a batch with its results. This frees the finished checks, so call it outside the queue's lock.
pub(super) fn outcomes(verdicts: Vec<Option<Verdict>>, batch: Vec<Pending<Check>>) -> Vec<Outcome> {
    verdicts
        .into_iter()
        .zip(batch)
        .map(|(verdict, rest)| verdict.map_or(Outcome::Continue(rest), Outcome::Break))
        .collect()
}

impl Queue {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            callers: HashMap::new(),
            round_robin: VecDeque::new(),
            bytes: 0,
            waiting: 0,
            next_caller: 0,
            finished: Vec::new(),
        }
    }

    pub fn has_work(&self) -> bool {
        !self.round_robin.is_empty()
    }

    /// The bytes of the checks that are waiting or being hashed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Queues a request, or gives it back if there is no room. It gets one response, so admitting part of it would only
    /// delay the refusal of the rest.
    pub fn admit(&mut self, caller: Caller) -> Result<(), Caller> {
        let most = self.limits.waiting_verdict_bytes;
        let room =
            if caller.bytes <= most / SMALL_REQUEST_SHARE { most.saturating_add(most / RESERVED_SHARE) } else { most };
        if caller.unanswered == 0 || self.bytes + caller.bytes > room {
            return Err(caller);
        }
        (self.bytes, self.waiting) = (self.bytes + caller.bytes, self.waiting + caller.unanswered);
        self.callers.insert(self.next_caller, caller);
        self.round_robin.push_back(self.next_caller);
        self.next_caller += 1;
        Ok(())
    }

    pub fn has_finished(&self) -> bool {
        !self.finished.is_empty()
    }

    /// The callers that have all their verdicts or have gone, to be answered once the lock is released.
    pub fn take_finished(&mut self) -> Vec<Caller> {
        std::mem::take(&mut self.finished)
    }

    /// The next batch: one check from each caller in turn.
    pub fn take(&mut self, size: BatchSize) -> (Vec<Ticket>, Vec<Pending<Check>>) {
        let mut tickets = Vec::new();
        let mut batch = Vec::new();
        let mut hashes = 0;
        let enough = self.waiting >= size.fewest_checks;
        while enough && hashes < size.most_hashes && batch.len() < size.max_checks {
            let Some(id) = self.round_robin.pop_front() else { break };
            let caller = self.callers.get_mut(&id).expect("a caller with a turn is known");
            if caller.reply.is_closed() {
                self.bytes -= caller.bytes;
                self.waiting -= caller.waiting.len();
                self.finished.extend(self.callers.remove(&id));
                continue;
            }
            // A check as costly as a whole batch, such as a signature on a huge message, starts a new batch.
            if !batch.is_empty()
                && caller.waiting.front().is_some_and(|(ticket, _)| ticket.hashes > BatchSize::SMALL.most_hashes)
            {
                self.round_robin.push_front(id);
                break;
            }
            let (ticket, pending) = caller.waiting.pop_front().expect("a caller with a turn has a check waiting");
            if !caller.waiting.is_empty() {
                self.round_robin.push_back(id);
            }
            caller.bytes -= ticket.bytes;
            hashes += ticket.hashes;
            self.waiting -= 1;
            tickets.push(Ticket { caller: id, ..ticket });
            batch.push(pending);
        }
        (tickets, batch)
    }

    /// Records a batch's outcomes, requeues its unfinished checks, and answers the callers that have all their verdicts.
    pub fn complete(&mut self, tickets: Vec<Ticket>, outcomes: Vec<Outcome>) {
        for (ticket, outcome) in tickets.into_iter().zip(outcomes) {
            let id = ticket.caller;
            match (self.callers.get_mut(&id), outcome) {
                (None, _) => self.bytes -= ticket.bytes,
                (Some(caller), Outcome::Continue(pending)) => {
                    if caller.waiting.is_empty() {
                        self.round_robin.push_back(id);
                    }
                    caller.bytes += ticket.bytes;
                    caller.waiting.push_back((ticket, pending));
                    self.waiting += 1;
                }
                (Some(caller), Outcome::Break(verdict)) => {
                    self.bytes -= ticket.bytes;
                    caller.verdicts[ticket.index] = Some(verdict);
                    caller.unanswered -= 1;
                    if caller.unanswered == 0 {
                        self.finished.extend(self.callers.remove(&id));
                    }
                }
            }
        }
    }

    /// Refuses whatever has no verdict yet.
    pub fn close(self) {
        for caller in self.callers.into_values().chain(self.finished) {
            caller.answer();
        }
    }
}

fn past_limit(kind: RefusalKind, limit: &str, allowed: u64) -> Verdict {
    Verdict::Refused(kind.because(format!("it would pass {limit}, which is {allowed}")))
}

impl Caller {
    /// Applies the limits on one request. `unhashed` is told the kind and verdict of each check that is not to wait.
    pub fn new(
        limits: &Limits,
        checks: impl Iterator<Item = Result<Check, Refusal>>,
        reply: oneshot::Sender<Vec<Verdict>>,
        unhashed: impl Fn(&'static str, &Verdict),
    ) -> Self {
        let Limits { request_hashes, waiting_verdict_bytes, .. } = *limits;
        // Growing by doubling would take up to three times the room.
        let mut waiting = VecDeque::with_capacity(checks.size_hint().0);
        let (mut all_hashes, mut all_bytes) = (0, 0);
        let enqueue = |(index, check): (usize, Result<Check, Refusal>)| {
            let kind = check.as_ref().map_or(NONE, Check::kind);
            let queued = limits.precheck(check).and_then(|(check, hashes)| {
                let bytes = check.bytes();
                let limits = [
                    ("max-request-hashes", request_hashes, hashes, all_hashes),
                    ("max-waiting-verdict-bytes", waiting_verdict_bytes, bytes, all_bytes),
                ];
                if let Some((limit, allowed, ..)) = limits.into_iter().find(|&(_, allowed, own, _)| own > allowed) {
                    return Err(past_limit(RefusalKind::Limit, limit, allowed));
                }
                if let Some((limit, allowed, ..)) =
                    limits.into_iter().find(|&(_, allowed, own, taken)| own > allowed - taken)
                {
                    return Err(past_limit(RefusalKind::Busy, limit, allowed));
                }
                (all_hashes, all_bytes) = (all_hashes + hashes, all_bytes + bytes);
                let pending = Pending::new(check);
                let hashes = if hashes > SLICE_STEPS { pending.hashes_within(SLICE_STEPS) } else { hashes };
                waiting.push_back((Ticket { caller: 0, index, bytes, hashes, kind }, pending));
                Ok(())
            });
            queued.err().inspect(|verdict| unhashed(kind, verdict))
        };
        let verdicts = checks.enumerate().map(enqueue).collect();
        Self { verdicts, unanswered: waiting.len(), waiting, bytes: all_bytes, reply }
    }

    /// Refuses the checks that wait, as the queue has no room for them.
    pub fn refuse(mut self, limits: &Limits, unhashed: impl Fn(&'static str, &Verdict)) {
        for (Ticket { index, kind, .. }, _) in std::mem::take(&mut self.waiting) {
            let busy = past_limit(RefusalKind::Busy, "max-waiting-verdict-bytes", limits.waiting_verdict_bytes);
            unhashed(kind, self.verdicts[index].insert(busy));
        }
        self.answer();
    }

    pub fn answer(self) {
        let or_refuse = |verdict: Option<_>| {
            verdict.unwrap_or_else(|| Verdict::Refused(RefusalKind::Busy.because("the server is stopping")))
        };
        if !self.reply.is_closed() {
            self.reply.send(self.verdicts.into_iter().map(or_refuse).collect()).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_bench::Workload;
    use proofhouse_verifier::{Backend, Judge};

    use super::*;

    const LIMITS: Limits = Limits::for_memory(1 << 30);

    fn admit(queue: &mut Queue, checks: &[Check]) -> oneshot::Receiver<Vec<Verdict>> {
        let (reply, verdicts) = oneshot::channel();
        let limits = queue.limits;
        let caller = Caller::new(&limits, checks.iter().cloned().map(Ok), reply, |_, _| ());
        _ = queue.admit(caller).map_err(|caller| caller.refuse(&limits, |_, _| ()));
        verdicts
    }

    /// Runs one batch, and returns its size.
    fn run(queue: &mut Queue) -> usize {
        let (tickets, mut pending) = queue.take(BatchSize::SMALL);
        let verdicts = Judge::new(Backend::detect()).advance(&mut pending, SLICE_STEPS);
        let size = tickets.len();
        queue.complete(tickets, outcomes(verdicts, pending));
        queue.take_finished().into_iter().for_each(Caller::answer);
        size
    }

    #[test]
    fn callers_share_a_batch() {
        let mut queue = Queue::new(LIMITS);
        let mut workload = Workload::new(1);
        let replies: Vec<_> = (0..20).map(|_| admit(&mut queue, &[workload.any(50)])).collect();
        assert_eq!(run(&mut queue), 20);
        assert!(replies.into_iter().all(|mut reply| reply.try_recv() == Ok(vec![Verdict::Valid])));
        assert_eq!((queue.bytes, queue.callers.len()), (0, 0));
    }

    #[test]
    fn a_bulk_worker_takes_only_a_backlog() {
        let mut queue = Queue::new(LIMITS);
        let check = Workload::new(7).chain(5);
        let size = BatchSize::bulk(Bulk { fewest_checks: 1000, most_hashes: 1 << 20 });
        let _first = admit(&mut queue, &vec![check.clone(); 999]);
        assert_eq!(queue.take(size).0.len(), 0);
        let _second = admit(&mut queue, &[check]);
        assert_eq!(queue.take(size).0.len(), 1000);
        assert_eq!(queue.waiting, 0);
    }

    #[test]
    fn neither_a_long_chain_nor_a_large_request_holds_up_a_lone_check() {
        let mut queue = Queue::new(LIMITS);
        let mut workload = Workload::new(2);
        let mut slow = admit(&mut queue, &[workload.chain(10 * SLICE_STEPS)]);
        let mut large = admit(&mut queue, &vec![workload.chain(1); 5 * BatchSize::SMALL.max_checks]);
        let mut lone = admit(&mut queue, &[workload.chain(3)]);
        run(&mut queue);
        assert_eq!(lone.try_recv(), Ok(vec![Verdict::Valid]));
        assert!(slow.try_recv().is_err() && large.try_recv().is_err());
        while run(&mut queue) > 0 {}
        assert_eq!(slow.try_recv(), Ok(vec![Verdict::Valid]));
        assert_eq!(large.try_recv(), Ok(vec![Verdict::Valid; 5 * BatchSize::SMALL.max_checks]));
    }

    #[test]
    fn the_work_of_a_caller_that_has_gone_is_dropped() {
        let mut queue = Queue::new(LIMITS);
        let reply = admit(&mut queue, &vec![Workload::new(3).chain(3 * SLICE_STEPS); 100]);
        let (tickets, pending) = queue.take(BatchSize::SMALL);
        drop(reply);
        assert_eq!(run(&mut queue), 0);
        queue.complete(tickets, outcomes(vec![None; pending.len()], pending));
        assert_eq!((queue.bytes, queue.waiting, queue.callers.len(), queue.has_work()), (0, 0, 0, false));
    }

    #[test]
    fn checks_past_a_limit_are_busy_and_the_rest_are_judged() {
        let check = Workload::new(4).chain(10);
        let cases = [
            (Limits { request_hashes: 29, ..LIMITS }, "max-request-hashes"),
            (Limits { waiting_verdict_bytes: 2 * check.bytes(), ..LIMITS }, "max-waiting-verdict-bytes"),
        ];
        for (limits, name) in cases {
            let mut queue = Queue::new(limits);
            for _ in 0..2 {
                let mut reply = admit(&mut queue, &vec![check.clone(); 3]);
                run(&mut queue);
                let verdicts = reply.try_recv().unwrap();
                assert_eq!(verdicts[..2], [Verdict::Valid, Verdict::Valid]);
                assert!(
                    matches!(&verdicts[2], Verdict::Refused(r) if r.kind == RefusalKind::Busy && r.reason.contains(name))
                );
            }
        }
    }

    #[test]
    fn a_queue_that_large_requests_have_filled_takes_a_small_one() {
        let check = Workload::new(8).chain(1);
        let mut queue = Queue::new(Limits { waiting_verdict_bytes: 1000 * check.bytes(), ..LIMITS });
        let [_full, mut large, mut small] = [1000, 10, 1].map(|count| admit(&mut queue, &vec![check.clone(); count]));
        run(&mut queue);
        assert_eq!(
            (large.try_recv().unwrap()[0].outcome(), small.try_recv().unwrap()[0].outcome()),
            ("refused", "valid")
        );
    }

    #[test]
    fn a_check_that_could_never_fit_is_not_refused_as_busy() {
        for limits in [Limits { request_hashes: 9, ..LIMITS }, Limits { waiting_verdict_bytes: 9, ..LIMITS }] {
            let verdicts = admit(&mut Queue::new(limits), &[Workload::new(6).chain(10)]).try_recv().unwrap();
            assert!(matches!(&verdicts[0], Verdict::Refused(refusal) if refusal.kind == RefusalKind::Limit));
        }
    }

    #[test]
    fn a_full_queue_refuses_at_once_and_a_closed_one_gives_no_verdict() {
        let check = [Workload::new(5).chain(10)];
        let mut queue = Queue::new(Limits { waiting_verdict_bytes: 2 * check[0].bytes(), ..LIMITS });
        let mut first = admit(&mut queue, &check);
        let verdicts = admit(&mut queue, &vec![check[0].clone(); 2]).try_recv().unwrap();
        assert!(verdicts.iter().all(|verdict| verdict.outcome() == "refused"));
        queue.close();
        assert_eq!(first.try_recv().unwrap()[0].outcome(), "refused");
    }
}
