//! Routes each RPC to its function.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use axum::routing::post;
use tokio::sync::watch;
use tonic::Status;

use super::access::Session;
use super::budget::{Account, Budget, Held};
use super::replies::Encoded;
use super::requests::Requests;

/// A call that has been authorized, and has its place in the budget.
pub struct Call {
    pub session: Session,
    pub account: Account,
    pub requests: Requests,
}

pub type Answer = Result<Response, Status>;

/// One gRPC service's routes.
pub struct Methods<S> {
    pub router: Router,
    name: &'static str,
    service: Arc<S>,
    budget: watch::Receiver<Arc<Budget>>,
}

impl Call {
    /// Ends a call that has one reply.
    pub async fn answer(self, reply: Held<Encoded>) -> Answer {
        Ok(self.account.respond(self.account.reply(reply).await?))
    }
}

impl<S: Send + Sync + 'static> Methods<S> {
    pub fn new(name: &'static str, service: S, budget: watch::Receiver<Arc<Budget>>) -> Self {
        Self { router: Router::new(), name, service: service.into(), budget }
    }

    pub fn add<F>(self, method: &str, handle: fn(Arc<S>, Call) -> F) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let (service, budget) = (self.service.clone(), self.budget.clone());
        let route = move |request: Request| async move {
            let (mut head, body) = request.into_parts();
            let session: Session = head.extensions.remove().expect("the authorizer has added a session");
            drop(head);
            let budget = budget.borrow().clone();
            let answer = async {
                let account = budget.open_account(session.caller.name.clone())?;
                handle(service, Call { session, requests: Requests::new(account.clone(), body), account }).await
            };
            answer.await.unwrap_or_else(Status::into_http)
        };
        Self { router: self.router.route(&format!("/{}/{method}", self.name), post(route)), ..self }
    }
}
