//! Having a server do the work.

mod check;
mod connect;
mod prove;
mod upload;

pub use self::check::check;
pub use self::connect::{Credentials, OptionalServer, PATIENCE, Server, log_outage, server_error};
pub use self::prove::{JobOptions, prove, submit, wait_for};

/// Calls a method of `ProveService` on whichever of the servers can be reached.
macro_rules! call {
    ($servers:expr, $method:ident, $request:expr) => {{
        let request = $request;
        let call = |connection: proofhouse_proto::Connection| async {
            connection.prove_service().$method(request.clone()).await
        };
        $servers.call(call).await.map(tonic::Response::into_inner)
    }};
}
pub(super) use call;
