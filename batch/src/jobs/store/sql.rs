//! One way to run a statement on either database. Statements are in the SQL that both accept, with SQLite's `?` for a value.

use std::sync::{Arc, OnceLock};

use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Params, params_from_iter};

use super::error::Result;
use super::postgres::{self, Session};

/// What a column can be set to.
pub(super) trait ToColumn {
    fn to_column(&self) -> ValueRef<'_>;
}

/// The values of a statement's `?`s.
pub(super) type Values<'a> = &'a [&'a dyn ToColumn];

#[derive(Clone, Copy)]
pub(super) enum Connection<'a> {
    Sqlite(&'a rusqlite::Connection),
    Postgres(&'a Session),
}

#[derive(Clone, Copy)]
pub(super) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

/// The key of a new row, which may still be on its way from the database.
#[derive(Clone)]
pub(super) struct Key(Arc<OnceLock<i64>>);

impl Key {
    /// Inside its transaction.
    pub fn wait(&self, connection: Connection<'_>) -> Result<i64> {
        if let (None, Connection::Postgres(session)) = (self.0.get(), connection) {
            session.flush()?;
        }
        Ok(self.get())
    }

    /// Once its transaction has committed.
    pub fn get(&self) -> i64 {
        *self.0.get().expect("its statement has run")
    }
}

impl Connection<'_> {
    /// In a transaction on PostgreSQL it does not wait, so its error may come from a later statement or from the commit.
    pub fn execute(self, statement: &str, values: Values<'_>) -> Result<()> {
        match self {
            Self::Sqlite(_) => self.count_changes(statement, values).map(drop),
            Self::Postgres(session) => session.send(statement, &for_postgres(values), drop),
        }
    }

    /// The same, for a statement that returns the key of a new row.
    pub fn insert(self, statement: &str, values: Values<'_>) -> Result<Key> {
        let key = Key(Arc::default());
        let Key(slot) = key.clone();
        let answered = move |number| _ = slot.set(number);
        match self {
            Self::Sqlite(_) => answered(self.value(statement, values)?.expect("it has inserted a row")),
            Self::Postgres(session) => {
                session.send(statement, &for_postgres(values), move |rows| answered(rows[0].get(0)))?
            }
        }
        Ok(key)
    }

    /// Runs a statement, and returns how many rows it changed.
    pub fn count_changes(self, statement: &str, values: Values<'_>) -> Result<u64> {
        match self {
            Self::Sqlite(database) => Ok(database.prepare_cached(statement)?.execute(for_sqlite(values))? as u64),
            Self::Postgres(session) => session.count_changes(statement, &for_postgres(values)),
        }
    }

    pub fn query<T>(
        self,
        statement: &str,
        values: Values<'_>,
        mut read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(database) => {
                let mut statement = database.prepare_cached(statement)?;
                statement.query_and_then(for_sqlite(values), |row| read(Row::Sqlite(row)))?.collect()
            }
            Self::Postgres(session) => {
                session.query(statement, &for_postgres(values))?.iter().map(|row| read(Row::Postgres(row))).collect()
            }
        }
    }

    /// The first column of each row.
    pub fn column<T: FromSql>(self, statement: &str, values: Values<'_>) -> Result<Vec<T>> {
        self.query(statement, values, |row| converted(row.at(0)?))
    }

    /// The same of a statement that gives at most one row.
    pub fn value<T: FromSql>(self, statement: &str, values: Values<'_>) -> Result<Option<T>> {
        Ok(self.column(statement, values)?.pop())
    }
}

impl<'a> Row<'a> {
    pub fn at(self, index: usize) -> Result<ValueRef<'a>> {
        match self {
            Self::Sqlite(row) => Ok(row.get_ref(index)?),
            Self::Postgres(row) => Ok(row.try_get::<_, postgres::Value<'_>>(index)?.0),
        }
    }

    pub fn get_ref(self, column: &str) -> Result<ValueRef<'a>> {
        match self {
            Self::Sqlite(row) => Ok(row.get_ref(column)?),
            Self::Postgres(row) => Ok(row.try_get::<_, postgres::Value<'_>>(column)?.0),
        }
    }

    pub fn get<T: FromSql>(self, column: &str) -> Result<T> {
        converted(self.get_ref(column)?)
    }
}

fn for_sqlite(values: Values<'_>) -> impl Params {
    params_from_iter(values.iter().map(|value| value.to_column()))
}

fn for_postgres(values: Values<'_>) -> Vec<postgres::Value<'_>> {
    values.iter().map(|value| postgres::Value(value.to_column())).collect()
}

fn converted<T: FromSql>(value: ValueRef<'_>) -> Result<T> {
    Ok(T::column_result(value).map_err(rusqlite::Error::from)?)
}
