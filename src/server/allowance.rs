//! An amount of something that holders share, of which no one holder may have more than half.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// How often a holder that waits says so again.
const SHORTAGE_INTERVAL: Duration = Duration::from_millis(100);

pub struct Allowance<Holder> {
    size: u32,
    all: Arc<Semaphore>,
    halves: Mutex<HashMap<Holder, Arc<Semaphore>>>,
    shortage: Notify,
}

/// A part of an [`Allowance`], until it is dropped. It has the holder's permits, and everyone's.
pub struct Share([OwnedSemaphorePermit; 2]);

impl<Holder: Clone + Eq + Hash> Allowance<Holder> {
    pub fn new(size: u64) -> Self {
        let size = size.clamp(2, (u32::MAX >> 3).into()) as u32;
        Self { size, all: Semaphore::new(size as usize).into(), halves: Mutex::default(), shortage: Notify::new() }
    }

    /// The semaphores to take from, each with its count. An amount that is too large for one takes all of it.
    fn parts(&self, holder: &Holder, amount: u64) -> [(Arc<Semaphore>, u32); 2] {
        let mut halves = self.halves.lock();
        if halves.len() == halves.capacity() {
            halves.retain(|_, half| Arc::strong_count(half) > 1);
        }
        let half = halves.entry(holder.clone()).or_insert_with(|| Semaphore::new(self.size as usize / 2).into());
        [(half, self.size / 2), (&mut self.all.clone(), self.size)]
            .map(|(semaphore, size)| (semaphore.clone(), amount.min(size.into()) as u32))
    }

    pub fn try_take(&self, holder: &Holder, amount: u64) -> Option<Share> {
        match self.parts(holder, amount).map(|(semaphore, count)| semaphore.try_acquire_many_owned(count)) {
            [Ok(own), Ok(all)] => Some(Share([own, all])),
            _ => {
                self.report_shortage();
                None
            }
        }
    }

    /// Waits its turn. It queues for its holder's half first, so one holder's backlog is never ahead of another's request.
    pub async fn take(&self, holder: &Holder, amount: u64) -> Share {
        let acquire = async |(semaphore, count): (Arc<Semaphore>, u32)| {
            semaphore.acquire_many_owned(count).await.expect("it is never closed")
        };
        let [own, all] = self.parts(holder, amount);
        let mut share = std::pin::pin!(async { Share([acquire(own).await, acquire(all).await]) });
        loop {
            match tokio::time::timeout(SHORTAGE_INTERVAL, &mut share).await {
                Ok(share) => return share,
                Err(_) => self.report_shortage(),
            }
        }
    }

    pub fn report_shortage(&self) {
        self.shortage.notify_waiters();
    }

    /// Resolves when some holder next goes without.
    pub async fn shortage(&self) {
        self.shortage.notified().await;
    }
}

impl Share {
    /// Gives back all but `amount`.
    pub fn shrink(&mut self, amount: u64) {
        for permit in &mut self.0 {
            permit.split(permit.num_permits().saturating_sub(amount as usize));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn one_holder_leaves_half_for_the_others_however_much_it_asks_for() {
        let allowance = Allowance::new(10);
        let mut held = allowance.take(&"greedy", 5).await;
        let mut waiting = Box::pin(allowance.take(&"greedy", 3));
        assert!((&mut waiting).now_or_never().is_none());
        let other = allowance.try_take(&"other", 5).unwrap();
        assert!(allowance.try_take(&"third", 1).is_none());
        held.shrink(2);
        drop((waiting.await, held, other));
        let all = allowance.try_take(&"huge", 99).unwrap();
        assert!(allowance.try_take(&"other", 1).is_none());
        drop(all);
        assert_eq!(allowance.all.available_permits(), 10);
    }
}
