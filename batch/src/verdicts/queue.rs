//! Whose checks are hashed next, and who is refused.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use proofhouse_verifier::{Bulk, Check, Pending, RefusalKind, Verdict};
use tokio::sync::oneshot;

use crate::Limits;
use crate::metrics::kind;

/// The most steps of one chain in one batch: about a millisecond.
pub(super) const SLICE: u64 = 4096;

/// How large a batch is to be.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// There is no batch unless this many checks are waiting.
    fewest_checks: usize,
    most_checks: usize,
    most_hashes: u64,
}

impl Size {
    /// A few milliseconds of one core, and many times its lanes.
    pub const SMALL: Self = Self { fewest_checks: 1, most_checks: 256, most_hashes: 1 << 18 };

    pub fn bulk(Bulk { fewest_checks, most_hashes }: Bulk) -> Self {
        Self { fewest_checks, most_checks: 1 << 15, most_hashes }
    }
}

pub(super) struct Queue {
    limits: Limits,
    callers: HashMap<u64, Caller>,
    /// The callers that have checks waiting, in the order of their turns.
    turns: VecDeque<u64>,
    /// Bytes of checks that are waiting or being hashed.
    bytes: u64,
    /// Checks that are waiting.
    waiting: usize,
    next_caller: u64,
}

struct Caller {
    verdicts: Vec<Option<Verdict>>,
    unanswered: usize,
    waiting: VecDeque<(Ticket, Pending<Check>)>,
    reply: oneshot::Sender<Vec<Verdict>>,
}

/// Where a check's verdict belongs, and what the check costs.
pub(super) struct Ticket {
    caller: u64,
    index: usize,
    bytes: u64,
    /// In one batch.
    hashes: u64,
    pub kind: &'static str,
}

/// A check's verdict, or the check if it needs another turn.
type Outcome = ControlFlow<Verdict, Pending<Check>>;

/// Frees the checks that have their verdicts, which is best done outside the queue's lock.
pub(super) fn outcomes(verdicts: Vec<Option<Verdict>>, batch: Vec<Pending<Check>>) -> Vec<Outcome> {
    verdicts
        .into_iter()
        .zip(batch)
        .map(|(verdict, rest)| verdict.map_or(Outcome::Continue(rest), Outcome::Break))
        .collect()
}

/// A check and its costs, which are worked out before the queue is locked.
pub(super) struct Arrival {
    pending: Pending<Check>,
    bytes: u64,
    hashes: u64,
    hashes_a_turn: u64,
    pub kind: &'static str,
}

impl Arrival {
    pub fn new((check, hashes): (Check, u64)) -> Self {
        let (bytes, kind, pending) = (check.bytes(), kind(&check), Pending::new(check));
        Self {
            kind,
            bytes,
            hashes,
            hashes_a_turn: if hashes > SLICE { pending.hashes_within(SLICE) } else { hashes },
            pending,
        }
    }
}

impl Queue {
    pub fn new(limits: Limits) -> Self {
        Self { limits, callers: HashMap::new(), turns: VecDeque::new(), bytes: 0, waiting: 0, next_caller: 0 }
    }

    pub fn has_work(&self) -> bool {
        !self.turns.is_empty()
    }

    /// The bytes of the checks that are waiting or being hashed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Queues a request as far as the limits allow, and returns the checks that they refuse.
    pub fn admit(
        &mut self,
        screened: Vec<Result<Arrival, Verdict>>,
        reply: oneshot::Sender<Vec<Verdict>>,
    ) -> Vec<(Arrival, Verdict)> {
        let Limits { request_hashes, waiting_verdict_bytes, .. } = self.limits;
        let (id, mut hashes_left, mut waiting, mut refused) =
            (self.next_caller, request_hashes, VecDeque::new(), Vec::new());
        self.next_caller += 1;
        // A request is answered as a whole, so refusals would wait for any part that got in. Only an empty queue takes a part.
        let asked: u64 = screened.iter().flatten().map(|arrival| arrival.bytes).sum();
        let room = if self.bytes > 0 && self.bytes + asked > waiting_verdict_bytes { 0 } else { waiting_verdict_bytes };
        let mut enqueue = |index, arrival: Arrival| {
            let (kind, limit, allowed) = if arrival.hashes > request_hashes {
                (RefusalKind::Limit, "max-request-hashes", request_hashes)
            } else if arrival.bytes > waiting_verdict_bytes {
                (RefusalKind::Limit, "max-waiting-verdict-bytes", waiting_verdict_bytes)
            } else if arrival.hashes > hashes_left {
                (RefusalKind::Busy, "max-request-hashes", request_hashes)
            } else if self.bytes + arrival.bytes > room {
                (RefusalKind::Busy, "max-waiting-verdict-bytes", waiting_verdict_bytes)
            } else {
                (hashes_left, self.bytes) = (hashes_left - arrival.hashes, self.bytes + arrival.bytes);
                let ticket = Ticket {
                    caller: id,
                    index,
                    bytes: arrival.bytes,
                    hashes: arrival.hashes_a_turn,
                    kind: arrival.kind,
                };
                waiting.push_back((ticket, arrival.pending));
                return Ok(());
            };
            let verdict = Verdict::Refused(kind.because(format!("it would pass {limit}, which is {allowed}")));
            refused.push((arrival, verdict.clone()));
            Err(verdict)
        };
        let admit =
            |(index, screened): (usize, Result<_, _>)| screened.and_then(|arrival| enqueue(index, arrival)).err();
        let verdicts = screened.into_iter().enumerate().map(admit).collect();
        let caller = Caller { verdicts, unanswered: waiting.len(), waiting, reply };
        if caller.unanswered == 0 {
            caller.answer();
        } else {
            self.waiting += caller.unanswered;
            self.callers.insert(id, caller);
            self.turns.push_back(id);
        }
        refused
    }

    /// The next batch: one check from each caller in turn.
    pub fn take(&mut self, size: Size) -> (Vec<Ticket>, Vec<Pending<Check>>) {
        let (mut tickets, mut batch, mut hashes) = (Vec::new(), Vec::new(), 0);
        let enough = self.waiting >= size.fewest_checks;
        while enough && hashes < size.most_hashes && batch.len() < size.most_checks {
            let Some(id) = self.turns.pop_front() else { break };
            let caller = self.callers.get_mut(&id).expect("a caller with a turn is known");
            if caller.reply.is_closed() {
                self.bytes -= caller.waiting.iter().map(|(ticket, _)| ticket.bytes).sum::<u64>();
                self.waiting -= caller.waiting.len();
                self.callers.remove(&id);
                continue;
            }
            // A check that is a batch's worth by itself, such as a signature on a huge message, goes alone.
            if !batch.is_empty()
                && caller.waiting.front().is_some_and(|(ticket, _)| ticket.hashes > Size::SMALL.most_hashes)
            {
                self.turns.push_front(id);
                break;
            }
            let (ticket, pending) = caller.waiting.pop_front().expect("a caller with a turn has a check waiting");
            if !caller.waiting.is_empty() {
                self.turns.push_back(id);
            }
            (hashes, self.waiting) = (hashes + ticket.hashes, self.waiting - 1);
            tickets.push(ticket);
            batch.push(pending);
        }
        (tickets, batch)
    }

    /// Takes back a batch.
    pub fn settle(&mut self, tickets: Vec<Ticket>, outcomes: Vec<Outcome>) {
        for (ticket, outcome) in tickets.into_iter().zip(outcomes) {
            let id = ticket.caller;
            match (self.callers.get_mut(&id), outcome) {
                (None, _) => self.bytes -= ticket.bytes,
                (Some(caller), Outcome::Continue(pending)) => {
                    if caller.waiting.is_empty() {
                        self.turns.push_back(id);
                    }
                    caller.waiting.push_back((ticket, pending));
                    self.waiting += 1;
                }
                (Some(caller), Outcome::Break(verdict)) => {
                    self.bytes -= ticket.bytes;
                    caller.verdicts[ticket.index] = Some(verdict);
                    caller.unanswered -= 1;
                    if caller.unanswered == 0 {
                        self.callers.remove(&id).into_iter().for_each(Caller::answer);
                    }
                }
            }
        }
    }

    /// Refuses whatever has no verdict yet.
    pub fn close(self) {
        self.callers.into_values().for_each(Caller::answer);
    }
}

impl Caller {
    fn answer(self) {
        let or_refuse = |verdict: Option<_>| {
            verdict.unwrap_or_else(|| Verdict::Refused(RefusalKind::Busy.because("the server is stopping")))
        };
        self.reply.send(self.verdicts.into_iter().map(or_refuse).collect()).ok();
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
        queue.admit(checks.iter().map(|check| LIMITS.screen(Ok(check.clone())).map(Arrival::new)).collect(), reply);
        verdicts
    }

    /// Runs one batch, and returns its size.
    fn run(queue: &mut Queue) -> usize {
        let (tickets, mut pending) = queue.take(Size::SMALL);
        let verdicts = Judge::new(Backend::detect()).advance(&mut pending, SLICE);
        let size = tickets.len();
        queue.settle(tickets, outcomes(verdicts, pending));
        size
    }

    #[test]
    fn callers_share_a_batch() {
        let (mut queue, mut workload) = (Queue::new(LIMITS), Workload::new(1));
        let replies: Vec<_> = (0..20).map(|_| admit(&mut queue, &[workload.any(50)])).collect();
        assert_eq!(run(&mut queue), 20);
        assert!(replies.into_iter().all(|mut reply| reply.try_recv() == Ok(vec![Verdict::Valid])));
        assert_eq!((queue.bytes, queue.callers.len()), (0, 0));
    }

    #[test]
    fn a_bulk_worker_takes_only_a_backlog() {
        let (mut queue, check) = (Queue::new(LIMITS), Workload::new(7).chain(5));
        let size = Size::bulk(Bulk { fewest_checks: 1000, most_hashes: 1 << 20 });
        let _first = admit(&mut queue, &vec![check.clone(); 999]);
        assert_eq!(queue.take(size).0.len(), 0);
        let _second = admit(&mut queue, &[check]);
        assert_eq!((queue.take(size).0.len(), queue.waiting), (1000, 0));
    }

    #[test]
    fn neither_a_long_chain_nor_a_large_request_holds_up_a_lone_check() {
        let (mut queue, mut workload) = (Queue::new(LIMITS), Workload::new(2));
        let mut slow = admit(&mut queue, &[workload.chain(10 * SLICE)]);
        let mut large = admit(&mut queue, &vec![workload.chain(1); 5 * Size::SMALL.most_checks]);
        let mut lone = admit(&mut queue, &[workload.chain(3)]);
        run(&mut queue);
        assert_eq!(lone.try_recv(), Ok(vec![Verdict::Valid]));
        assert!(slow.try_recv().is_err() && large.try_recv().is_err());
        while run(&mut queue) > 0 {}
        assert_eq!(slow.try_recv(), Ok(vec![Verdict::Valid]));
        assert_eq!(large.try_recv(), Ok(vec![Verdict::Valid; 5 * Size::SMALL.most_checks]));
    }

    #[test]
    fn the_work_of_a_caller_that_has_gone_is_dropped() {
        let mut queue = Queue::new(LIMITS);
        let reply = admit(&mut queue, &vec![Workload::new(3).chain(3 * SLICE); 100]);
        let (tickets, pending) = queue.take(Size::SMALL);
        drop(reply);
        assert_eq!(run(&mut queue), 0);
        queue.settle(tickets, outcomes(vec![None; pending.len()], pending));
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
    fn a_check_that_could_never_fit_is_not_told_to_come_back() {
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
