//! One server's connections to the database that it shares.

use std::ops::Deref;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use r2d2::{ManageConnection, NopErrorHandler, Pool};

use super::config::PostgresConfig;
use super::schema;
use super::session::{BEGIN_WRITE, Session};
use crate::jobs::store::durability::Durability;
use crate::jobs::store::error::{Result, StoreError};
use crate::jobs::store::sql::Connection;

/// Microseconds since 1970 by the database's clock, so that no two servers' clocks need agree.
pub(crate) const NOW: &str = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)";

/// A server that has not renewed its row for this long is taken for dead.
pub(crate) const LEASE: Duration = Duration::from_secs(4);

const CONNECTIONS: u32 = 8;
const CONNECTION_WAIT: Duration = Duration::from_secs(2);
/// A connection that has been idle for longer is tried before it is used, in case PostgreSQL has restarted.
const TRUSTED_IDLE: Duration = Duration::from_millis(100);

pub(crate) struct Postgres {
    /// This server's number, which fences its writes.
    pub server: i64,
    config: PostgresConfig,
    /// `None` once it is closed.
    pool: RwLock<Option<Pool<Sessions>>>,
    /// Writes wait here, and not on connections that reads and the heartbeat need.
    writing: Mutex<()>,
}

/// Hears of other servers' changes.
pub(crate) struct Listener {
    session: Session,
    own: String,
}

struct Sessions(PostgresConfig);

/// With the time of its last use.
struct PooledSession(Session, Instant);

impl Deref for PooledSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl ManageConnection for Sessions {
    type Connection = PooledSession;
    type Error = StoreError;

    fn connect(&self) -> Result<PooledSession> {
        Ok(PooledSession(Session::connect(&self.0)?, Instant::now()))
    }

    fn is_valid(&self, PooledSession(session, used): &mut PooledSession) -> Result<()> {
        let idle = std::mem::replace(used, Instant::now()).elapsed();
        if idle > TRUSTED_IDLE {
            session.ping(CONNECTION_WAIT)?;
        }
        Ok(())
    }

    fn has_broken(&self, session: &mut PooledSession) -> bool {
        session.is_closed()
    }
}

impl Postgres {
    /// Makes or upgrades the tables, and takes a new number. Its connections are named `role` and that number.
    pub fn open(config: &PostgresConfig, role: &str) -> Result<Self> {
        let server = Session::connect(config)?.transaction(BEGIN_WRITE, "COMMIT", |session| {
            schema::upgrade(session)?;
            let register = format!("INSERT INTO servers (expires) VALUES ({NOW} + ?) RETURNING number");
            Ok(Connection::Postgres(session)
                .value(&register, &[&(LEASE.as_micros() as u64)])?
                .expect("it has inserted a row"))
        })?;
        let config = config.named(&format!("{role} {server}"));
        let pool = Pool::builder()
            .max_size(CONNECTIONS)
            .min_idle(Some(1))
            .connection_timeout(CONNECTION_WAIT)
            .error_handler(Box::new(NopErrorHandler))
            .build_unchecked(Sessions(config.clone()));
        Ok(Self { server, config, pool: Some(pool).into(), writing: Mutex::new(()) })
    }

    pub fn close(&self) {
        // The driver blocks as it closes, which it may not do on an async thread.
        let pool = self.pool.write().take();
        std::thread::spawn(move || drop(pool));
    }

    /// A connection outside any transaction.
    pub fn session(&self) -> Result<impl Deref<Target: Deref<Target = Session>> + use<>> {
        let pool = self.pool.read().clone().ok_or(StoreError::Closed)?;
        pool.get().map_err(|error| StoreError::Postgres(error.to_string().replace("PostgreSQL: ", "")))
    }

    pub fn read<T>(&self, query: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        self.session()?.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "COMMIT", query)
    }

    pub fn write<T>(&self, durability: Durability, change: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let commit = match durability {
            Durability::Written => "SET LOCAL synchronous_commit = off; COMMIT".into(),
            Durability::Synced => format!("NOTIFY proofhouse_jobs, '{}'; COMMIT", self.server),
            Durability::Announced => format!("NOTIFY proofhouse_bundles, '{}'; COMMIT", self.server),
        };
        let _turn = self.writing.lock();
        self.session()?.transaction(BEGIN_WRITE, &commit, change)
    }

    pub fn listen(&self) -> Result<Listener> {
        let session = Session::connect(&self.config)?;
        session.run_batch("LISTEN proofhouse_jobs; LISTEN proofhouse_bundles")?;
        Ok(Listener { session, own: self.server.to_string() })
    }
}

impl Listener {
    /// Waits for other servers' changes, until `deadline`. Returns whether any of them is a new bundle.
    pub fn wait(&mut self, deadline: Instant) -> Result<bool> {
        let mut heard = Vec::new();
        while heard.is_empty() && Instant::now() < deadline {
            heard = self.session.notifications(deadline)?;
            heard.retain(|notification| notification.payload() != self.own);
        }
        Ok(heard.iter().any(|notification| notification.channel() == "proofhouse_bundles"))
    }
}
