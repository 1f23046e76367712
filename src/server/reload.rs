//! The settings that can change while a server runs. Calls in progress go on.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use proofhouse_batch::{Limits, Services};
use tokio::sync::watch;

use super::access::{Access, Clients};
use super::allowance::Allowance;
use super::budget::Budget;
use super::listener::Admission;
use super::offload::Offload;
use super::tls::Tls;

#[derive(Clone)]
pub struct LiveSettings {
    pub(super) access: Access,
    pub(super) admission: watch::Sender<Admission>,
    pub(super) budget: watch::Sender<Arc<Budget>>,
    heavy_threads: Offload,
    services: Arc<Services>,
}

impl LiveSettings {
    pub(super) fn new(
        services: Arc<Services>,
        access: Access,
        tls: Option<Tls>,
        limits: Limits,
        heavy_threads: Offload,
    ) -> Self {
        services.certificate_expiry.store(tls.as_ref().map_or(0, |tls| tls.expiry), Ordering::Relaxed);
        let budget = watch::Sender::new(Budget::new(limits, heavy_threads.clone(), services.refusals.clone()).into());
        let admission = watch::Sender::new(Admission { tls, connections: Allowance::new(limits.connections).into() });
        Self { access, admission, budget, heavy_threads, services }
    }

    /// Fails if these need a restart.
    pub fn allow(&self, tls: Option<&Tls>, limits: &Limits) -> Result<()> {
        ensure!(tls.is_some() == self.admission.borrow().tls.is_some(), "turning TLS on or off needs a restart");
        ensure!(
            limits.proving_bytes == self.budget.borrow().limits.proving_bytes,
            "a new max-proving-bytes needs a restart"
        );
        Ok(())
    }

    /// It may block on the database. Calls and connections that are open stay counted against the old limits.
    pub fn apply(&self, clients: Clients, tls: Option<Tls>, limits: Limits) -> Result<()> {
        let old = self.budget.borrow().limits;
        self.services.certificate_expiry.store(tls.as_ref().map_or(0, |tls| tls.expiry), Ordering::Relaxed);
        self.admission.send_modify(|admission| {
            admission.tls = tls;
            if limits.connections != old.connections {
                admission.connections = Allowance::new(limits.connections).into();
            }
        });
        // The clients go first, as the rest may wait for the database.
        let recorded = self.access.replace(clients);
        if limits != old {
            self.budget
                .send_replace(Budget::new(limits, self.heavy_threads.clone(), self.services.refusals.clone()).into());
            self.services.set_limits(limits);
        }
        recorded.context("the new settings apply, but the database cannot record that there are clients")
    }
}
