//! One connection, which takes statements and values in SQLite's forms.
//!
//! A transaction waits for PostgreSQL only when it needs an answer. Its other statements are deferred: they go out ahead of
//! the next one that is waited for, which then fails if any of them has.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, join};
use futures_util::{FutureExt, TryFutureExt, TryStreamExt};
use rusqlite::types::ValueRef;
use tokio::time::timeout;
use tokio_postgres::{Client, Error, Notification, Row, Statement};

use super::config::PostgresConfig;
use super::socket::Socket;
use super::value::Value;
use crate::jobs::store::error::{Result, StoreError};

/// A plan is kept for as long as its connection, and one that was made for an empty table would scan a full one.
const SETTINGS: &str = "SET search_path = proofhouse; SET enable_seqscan = off; SET jit = off;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Prepared in SQL, so that it can share a message with `BEGIN`. The key is "proofhou" in ASCII.
const WRITE_LOCK: &str = "PREPARE lock_for_writing AS SELECT pg_advisory_xact_lock(8102661177769619317)";
/// Begins a transaction and waits for every other.
pub(super) const BEGIN_WRITE: &str = "BEGIN; EXECUTE lock_for_writing";

/// A deferred statement keeps a copy of its values, so one with a longer value is waited for.
const MAX_DEFERRED_BYTES: usize = 1 << 20;

pub(crate) struct Session {
    client: Arc<Client>,
    statements: RefCell<HashMap<String, Statement>>,
    phase: Cell<Phase>,
    /// In the order in which they were queued.
    deferred: RefCell<Vec<BoxFuture<'static, std::result::Result<(), Error>>>>,
    socket: Socket,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Autocommit,
    /// `BEGIN` is deferred. Were it to fail, a change sent behind it would commit by itself, so only a `SELECT` is.
    Beginning,
    InTransaction,
}

impl Session {
    pub fn connect(config: &PostgresConfig) -> Result<Self> {
        let (client, socket) = Socket::connect(config)?;
        let (client, phase) = (client.into(), Phase::Autocommit.into());
        let session = Self { client, statements: RefCell::default(), phase, deferred: RefCell::default(), socket };
        session.run_batch(&format!("{SETTINGS}; {WRITE_LOCK}")).map(|()| session)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Fails unless PostgreSQL answers within `limit`.
    pub fn ping(&self, limit: Duration) -> Result<()> {
        let answer = self.socket.block_on(async { timeout(limit, self.client.check_connection()).await });
        Ok(answer.map_err(|_| StoreError::Postgres("it does not answer".into()))??)
    }

    /// Waits for notifications. There are none if `deadline` comes first.
    pub fn notifications(&mut self, deadline: Instant) -> Result<Vec<Notification>> {
        let heard = self.socket.notifications(deadline);
        if self.is_closed() { Err(StoreError::Postgres("the connection has closed".into())) } else { Ok(heard) }
    }

    /// Waits for the deferred statements and then for `request`, in one round trip.
    fn wait<T>(&self, request: impl Future<Output = std::result::Result<T, Error>>) -> Result<T> {
        let earlier = async {
            for statement in self.deferred.take() {
                statement.await?;
            }
            Ok::<_, Error>(())
        };
        let (earlier, answer) = self.socket.block_on(join(earlier, request));
        earlier?;
        if self.phase.get() == Phase::Beginning {
            self.phase.set(Phase::InTransaction);
        }
        Ok(answer?)
    }

    fn defer(&self, request: impl Future<Output = std::result::Result<(), Error>> + Send + 'static) -> Result<()> {
        // The driver queues a request when it is first polled. One that it refuses must fail now: PostgreSQL would not
        // know of it, and would commit the rest.
        let mut request = request.boxed();
        match (&mut request).now_or_never() {
            Some(refused) => refused?,
            None => self.deferred.borrow_mut().push(request),
        }
        Ok(())
    }

    /// Must come before any request that may change a row.
    fn finish_beginning(&self) -> Result<()> {
        if self.phase.get() == Phase::Beginning { self.flush() } else { Ok(()) }
    }

    /// Waits for the deferred statements.
    pub fn flush(&self) -> Result<()> {
        self.wait(async { Ok(()) })
    }

    /// Makes any request of the driver, and waits for it.
    pub fn run<T>(&self, request: impl AsyncFnOnce(&Client) -> std::result::Result<T, Error>) -> Result<T> {
        self.finish_beginning()?;
        self.wait(request(&self.client))
    }

    /// Runs statements that have no values.
    pub fn run_batch(&self, statements: &str) -> Result<()> {
        self.run(async |client| client.batch_execute(statements).await)
    }

    /// Every statement with values passes here, so none that may change a row gets ahead of `BEGIN`'s answer.
    fn prepared(&self, statement: &str) -> Result<Statement> {
        if !statement.starts_with("SELECT") {
            self.finish_beginning()?;
        }
        let mut statements = self.statements.borrow_mut();
        if !statements.contains_key(statement) {
            statements.insert(statement.into(), self.wait(self.client.prepare(&numbered(statement)))?);
        }
        Ok(statements[statement].clone())
    }

    /// Runs a statement, and hands its rows to `answered`. In a transaction that may happen only at the next wait.
    pub fn send(
        &self,
        statement: &str,
        values: &[Value<'_>],
        answered: impl FnOnce(Vec<Row>) + Send + 'static,
    ) -> Result<()> {
        let is_long = |Value(value): &Value<'_>| value.as_bytes().is_ok_and(|bytes| bytes.len() > MAX_DEFERRED_BYTES);
        if self.phase.get() == Phase::Autocommit || values.iter().any(is_long) {
            return self.query(statement, values).map(answered);
        }
        let (client, statement) = (self.client.clone(), self.prepared(statement)?);
        let values = values.iter().map(|&Value(value)| rusqlite::types::Value::try_from(value));
        let values = values.collect::<std::result::Result<Vec<_>, _>>().map_err(rusqlite::Error::from)?;
        self.defer(async move {
            let values = Vec::from_iter(values.iter().map(ValueRef::from).map(Value));
            client.query_raw(&statement, &values).await?.try_collect().await.map(answered)
        })
    }

    pub fn count_changes(&self, statement: &str, values: &[Value<'_>]) -> Result<u64> {
        self.wait(self.client.execute_raw(&self.prepared(statement)?, values))
    }

    pub fn query(&self, statement: &str, values: &[Value<'_>]) -> Result<Vec<Row>> {
        self.wait(self.client.query_raw(&self.prepared(statement)?, values).and_then(TryStreamExt::try_collect))
    }

    /// Runs `work` between two batches of statements, which begin and commit a transaction.
    pub fn transaction<T>(
        &self,
        begin: &'static str,
        commit: &str,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        /// A connection must not go back to its pool inside a transaction, even after a panic.
        struct Rollback<'a>(&'a Session);
        impl Drop for Rollback<'_> {
            fn drop(&mut self) {
                if self.0.phase.replace(Phase::Autocommit) != Phase::Autocommit {
                    _ = self.0.run_batch("ROLLBACK");
                }
            }
        }
        let (client, _rollback) = (self.client.clone(), Rollback(self));
        self.phase.set(Phase::Beginning);
        self.defer(async move { client.batch_execute(begin).await })?;
        let result = work(self)?;
        self.run_batch(commit)?;
        self.phase.set(Phase::Autocommit);
        Ok(result)
    }
}

/// Writes `?2` as `$2`. As in SQLite, a bare `?` has the number after the highest so far.
fn numbered(statement: &str) -> String {
    let (mut pieces, mut highest) = (statement.split('?'), 0);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut text, piece| {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = piece[..piece.len() - rest.len()].parse().unwrap_or(highest + 1);
        highest = number.max(highest);
        write!(text, "${number}{rest}").expect("a string takes any text");
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::tests::postgres_server::Postgres;

    #[test]
    fn values_are_numbered_as_sqlite_numbers_them() {
        assert_eq!(numbered("a = ?, b = ?12, c = ?1 WHERE d = ?"), "a = $1, b = $12, c = $1 WHERE d = $13");
    }

    #[test]
    fn a_transaction_commits_nothing_if_a_deferred_statement_fails() {
        let Some(postgres) = Postgres::start() else { return };
        let session = Session::connect(&PostgresConfig::new(&postgres.url(), None, None, false).unwrap()).unwrap();
        session.run_batch("CREATE TABLE public.numbers (number BIGINT PRIMARY KEY)").unwrap();
        let insert = |value| session.send("INSERT INTO public.numbers VALUES (?)", &[Value(value)], drop);
        let stored = || postgres.query("SELECT count(*) FROM numbers");
        let [one, two, three] = [1, 2, 3].map(ValueRef::Integer);
        insert(one).unwrap();
        assert_eq!(stored(), "1");

        // PostgreSQL refuses the repeated key, which only the commit hears of.
        let repeated = session.transaction("BEGIN", "COMMIT", |_| {
            [two, one, three].into_iter().try_for_each(insert).unwrap();
            Ok(())
        });
        assert!(repeated.unwrap_err().to_string().contains("duplicate key"));
        // The driver refuses text for a number.
        let mistyped = [two, ValueRef::Text(b"three")];
        assert!(session.transaction("BEGIN", "COMMIT", |_| mistyped.into_iter().try_for_each(insert)).is_err());
        assert!(session.transaction("BEGIN wrongly", "COMMIT", |_| insert(two)).is_err());
        assert_eq!(stored(), "1");

        session.transaction("BEGIN", "COMMIT", |_| [two, three].into_iter().try_for_each(insert)).unwrap();
        assert_eq!(stored(), "3");
    }
}
