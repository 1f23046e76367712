//! One connection, which takes statements and values in SQLite's forms.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Row, Statement};
use rusqlite::types::ValueRef;

use super::config::PostgresConfig;
use crate::jobs::store::error::Result;

/// A plan is kept for as long as its connection, and one that was made for an empty table would scan a full one.
const SETTINGS: &str = "SET search_path = proofhouse; SET enable_seqscan = off; SET jit = off;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Session {
    client: RefCell<Client>,
    statements: RefCell<HashMap<String, Statement>>,
}

/// A column's value. The schema has only `BIGINT`, `TEXT` and `BYTEA`.
#[derive(Debug)]
pub(crate) struct Value<'a>(pub ValueRef<'a>);

impl Session {
    pub fn connect(config: &PostgresConfig) -> Result<Self> {
        let mut client = config.connect()?;
        client.batch_execute(SETTINGS)?;
        Ok(Self { client: client.into(), statements: RefCell::default() })
    }

    pub fn client(&self) -> RefMut<'_, Client> {
        self.client.borrow_mut()
    }

    fn prepared(&self, statement: &str) -> Result<Statement> {
        let mut statements = self.statements.borrow_mut();
        if !statements.contains_key(statement) {
            statements.insert(statement.into(), self.client().prepare(&numbered(statement))?);
        }
        Ok(statements[statement].clone())
    }

    pub fn execute<'a>(&self, statement: &str, values: impl Iterator<Item = ValueRef<'a>>) -> Result<u64> {
        let (statement, values) = (self.prepared(statement)?, Vec::from_iter(values.map(Value)));
        Ok(self.client().execute(&statement, &Vec::from_iter(values.iter().map(Value::as_parameter)))?)
    }

    pub fn query<'a>(&self, statement: &str, values: impl Iterator<Item = ValueRef<'a>>) -> Result<Vec<Row>> {
        let (statement, values) = (self.prepared(statement)?, Vec::from_iter(values.map(Value)));
        Ok(self.client().query(&statement, &Vec::from_iter(values.iter().map(Value::as_parameter)))?)
    }

    /// Runs `work` between two batches of statements, which begin and commit a transaction.
    pub fn transaction<T>(&self, [begin, commit]: [&str; 2], work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        /// A connection must not go back to its pool inside a transaction, even after a panic.
        struct Rollback<'a>(&'a Session);
        impl Drop for Rollback<'_> {
            fn drop(&mut self) {
                _ = self.0.client().batch_execute("ROLLBACK");
            }
        }
        let rollback = Rollback(self);
        self.client().batch_execute(begin)?;
        let result = work(self)?;
        self.client().batch_execute(commit)?;
        std::mem::forget(rollback);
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

impl Value<'_> {
    pub fn as_parameter(&self) -> &(dyn ToSql + Sync) {
        self
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> std::result::Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self.0 {
            ValueRef::Null => Ok(IsNull::Yes),
            ValueRef::Integer(number) => number.to_sql_checked(kind, out),
            ValueRef::Real(number) => number.to_sql_checked(kind, out),
            // A worker's error could hold a zero byte, which PostgreSQL's text cannot.
            ValueRef::Text(text) => String::from_utf8_lossy(text).replace('\0', "\u{fffd}").to_sql_checked(kind, out),
            ValueRef::Blob(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> std::result::Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(match *kind {
            Type::INT8 => ValueRef::Integer(i64::from_sql(kind, raw)?),
            Type::TEXT => ValueRef::Text(raw),
            _ => ValueRef::Blob(raw),
        }))
    }

    fn from_sql_null(_: &Type) -> std::result::Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(ValueRef::Null))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT8, Type::TEXT, Type::BYTEA].contains(kind)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_numbered_as_sqlite_numbers_them() {
        assert_eq!(super::numbered("a = ?, b = ?12, c = ?1 WHERE d = ?"), "a = $1, b = $12, c = $1 WHERE d = $13");
    }
}
