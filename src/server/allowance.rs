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
    all: Arc<Part>,
    halves: Mutex<HashMap<Holder, Arc<Part>>>,
}

/// One holder's half, or the whole.
struct Part {
    size: u32,
    permits: Arc<Semaphore>,
    shortage: Notify,
}

/// Some of an [`Allowance`], until it is dropped. It has the holder's permits, and everyone's.
pub struct Share([OwnedSemaphorePermit; 2]);

/// An amount that is too large for a part takes all of it.
impl Part {
    fn new(size: u32) -> Arc<Self> {
        Self { size, permits: Semaphore::new(size as usize).into(), shortage: Notify::new() }.into()
    }

    fn try_take(&self, amount: u64) -> Option<OwnedSemaphorePermit> {
        let taken = self.permits.clone().try_acquire_many_owned(amount.min(self.size.into()) as u32);
        taken.inspect_err(|_| self.shortage.notify_waiters()).ok()
    }

    async fn take(&self, amount: u64) -> OwnedSemaphorePermit {
        let mut taken = std::pin::pin!(self.permits.clone().acquire_many_owned(amount.min(self.size.into()) as u32));
        loop {
            match tokio::time::timeout(SHORTAGE_INTERVAL, &mut taken).await {
                Ok(permits) => return permits.expect("it is never closed"),
                Err(_) => self.shortage.notify_waiters(),
            }
        }
    }
}

impl<Holder: Clone + Eq + Hash> Allowance<Holder> {
    pub fn new(size: u64) -> Self {
        let size = size.clamp(2, (u32::MAX >> 3).into()) as u32;
        Self { size, all: Part::new(size), halves: Mutex::default() }
    }

    fn half(&self, holder: &Holder) -> Arc<Part> {
        let mut halves = self.halves.lock();
        if halves.len() == halves.capacity() {
            halves.retain(|_, half| Arc::strong_count(half) > 1 || Arc::strong_count(&half.permits) > 1);
        }
        halves.entry(holder.clone()).or_insert_with(|| Part::new(self.size / 2)).clone()
    }

    pub fn try_take(&self, holder: &Holder, amount: u64) -> Option<Share> {
        Some(Share([self.half(holder).try_take(amount)?, self.all.try_take(amount)?]))
    }

    /// Waits its turn. It queues for its holder's half first, so one holder's backlog is never ahead of another's request.
    pub async fn take(&self, holder: &Holder, amount: u64) -> Share {
        Share([self.half(holder).take(amount).await, self.all.take(amount).await])
    }

    pub fn report_shortage(&self) {
        self.all.shortage.notify_waiters();
    }

    /// Resolves when someone next goes without what this holder could give up.
    pub async fn shortage(&self, holder: &Holder) {
        let half = self.half(holder);
        tokio::select! {
            () = half.shortage.notified() => {}
            () = self.all.shortage.notified() => {}
        }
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
        let [mut own, mut others] = [&"greedy", &"other"].map(|holder| Box::pin(allowance.shortage(holder)));
        assert!(
            (&mut own).now_or_never().or((&mut others).now_or_never()).is_none()
                && allowance.try_take(&"greedy", 1).is_none()
        );
        assert!(own.now_or_never().is_some() && others.now_or_never().is_none());
        let other = allowance.try_take(&"other", 5).unwrap();
        assert!(allowance.try_take(&"third", 1).is_none());
        held.shrink(2);
        drop((waiting.await, held, other));
        let all = allowance.try_take(&"huge", 99).unwrap();
        assert!(allowance.try_take(&"other", 1).is_none());
        drop(all);
        assert_eq!(allowance.all.permits.available_permits(), 10);
    }
}
