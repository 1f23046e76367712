//! Being asked to stop, or to read the configuration again.

use std::io;

use futures_util::{Stream, stream};

/// Ends at SIGTERM or an interrupt. Call it inside a Tokio runtime.
#[cfg(unix)]
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

/// Each SIGHUP, which from now on no longer ends the process. Call it inside a Tokio runtime.
#[cfg(unix)]
pub fn hangups() -> io::Result<impl Stream<Item = ()> + Unpin> {
    let mut hangup = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    Ok(stream::poll_fn(move |context| hangup.poll_recv(context)))
}

#[cfg(not(unix))]
pub fn hangups() -> io::Result<impl Stream<Item = ()> + Unpin> {
    Ok(stream::pending())
}
