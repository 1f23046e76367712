//! A channel with a token on every call, which reports a proxy's errors as what they are.

use std::task::{Context, Poll};

use tonic::body::Body;
use tonic::codegen::http::{Request, Response, StatusCode, header};
use tonic::codegen::{BoxFuture, Service};
use tonic::transport::{Channel, Error};
use tonic::{Code, Status};

use super::token::Token;

/// A channel that any of the API's clients can be made on.
#[derive(Clone, Debug)]
pub struct Connection {
    channel: Channel,
    pub(super) token: Token,
}

impl Token {
    /// The channel, with this token on every call.
    pub fn on(self, channel: Channel) -> Connection {
        Connection { channel, token: self }
    }
}

impl Service<Request<Body>> for Connection {
    type Response = Response<Body>;
    type Error = Error;
    type Future = BoxFuture<Response<Body>, Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.channel.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        request.headers_mut().extend(self.token.header().map(|value| (header::AUTHORIZATION, value)));
        let response = self.channel.call(request);
        Box::pin(async move {
            let response = response.await?;
            // tonic would read the error's page as a message.
            let is_grpc = response.status() == StatusCode::OK || response.headers().contains_key(Status::GRPC_STATUS);
            Ok(if is_grpc { response } else { from_proxy(response.status()).into_http() })
        })
    }
}

fn from_proxy(status: StatusCode) -> Status {
    let (code, advice) = match status.as_u16() {
        401 => (Code::Unauthenticated, ""),
        403 => (Code::PermissionDenied, ""),
        404 => (Code::Unimplemented, ""),
        413 => (Code::OutOfRange, ". In nginx, set `client_max_body_size 0`"),
        429 | 502..=504 => (Code::Unavailable, ""),
        _ => (Code::Unknown, ""),
    };
    Status::new(code, format!("a proxy answered HTTP {status}{advice}"))
}
