//! Conversions between values and columns.

use std::time::{Duration, SystemTime};

use proofhouse_verifier::{RefusalKind, Rejection, Verdict};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::de::DeserializeOwned;

use super::checksums::printable;
use super::error::{Result, StoreError};
use super::sql::{Row, ToColumn};
use crate::jobs::history::Details;
use crate::jobs::record::{JobRecord, JobSize};
use crate::jobs::types::{Job, JobSpec, Name, Published, State};
use crate::schedule::{Kind, Work};

macro_rules! to_column {
    ($($kind:ty),* => |$value:ident| $column:expr) => {$(
        impl ToColumn for $kind {
            fn to_column(&self) -> ValueRef<'_> {
                let $value = self;
                $column
            }
        }
    )*};
}

to_column!(bool, u8, i32, u32 => |number| ValueRef::Integer((*number).into()));
to_column!(u64, usize => |number| ValueRef::Integer((*number).try_into().unwrap_or(i64::MAX)));
to_column!(i64 => |number| ValueRef::Integer(*number));
to_column!(&str, String => |text| ValueRef::Text(text.as_bytes()));
to_column!(Name => |name| ValueRef::Text(name.as_str().as_bytes()));
to_column!(&[u8], Vec<u8>, [u8; 16], [u8; 32] => |bytes| ValueRef::Blob(&bytes[..]));
to_column!(ValueRef<'_> => |value| *value);
// Microseconds since 1970. An earlier time is stored as 0.
to_column!(SystemTime => |time| {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    ValueRef::Integer(since.as_micros().try_into().unwrap_or(i64::MAX))
});

impl<T: ToColumn> ToColumn for Option<T> {
    fn to_column(&self) -> ValueRef<'_> {
        self.as_ref().map_or(ValueRef::Null, T::to_column)
    }
}

impl FromSql for Name {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::parse("a name", value.as_str()?).map_err(FromSqlError::other)
    }
}

pub(super) struct Time(pub SystemTime);

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(SystemTime::UNIX_EPOCH + Duration::from_micros(value.as_i64()?.unsigned_abs())))
    }
}

/// Stored in bincode as a list of `(code, reason)`. Code 0 is valid, 1 is invalid, and `2 + i` is `REFUSALS[i]`.
pub(super) struct Verdicts(pub Vec<Verdict>);

const REFUSALS: [RefusalKind; 4] =
    [RefusalKind::Malformed, RefusalKind::Unsupported, RefusalKind::Limit, RefusalKind::Busy];

/// Verdicts as they are stored.
pub(in crate::jobs) fn encode_verdicts(verdicts: &[Verdict]) -> Vec<u8> {
    let code = |verdict: &Verdict| match verdict {
        Verdict::Valid => 0,
        Verdict::Invalid(_) => 1,
        Verdict::Refused(refusal) => 2 + REFUSALS.iter().take_while(|&&kind| kind != refusal.kind).count(),
    };
    let coded: Vec<_> = verdicts.iter().map(|verdict| (code(verdict), verdict.reason())).collect();
    bincode::serde::encode_to_vec(coded, bincode::config::standard()).expect("a vector takes any bytes")
}

impl FromSql for Verdicts {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let decoded = bincode::serde::borrow_decode_from_slice(value.as_blob()?, bincode::config::standard());
        let (coded, _): (Vec<(usize, &str)>, _) = decoded.map_err(FromSqlError::other)?;
        let verdict = |(code, reason): (usize, &str)| match code {
            0 => Ok(Verdict::Valid),
            1 => Ok(Verdict::Invalid(Rejection(reason.to_owned().into()))),
            _ => Ok(Verdict::Refused(REFUSALS.get(code - 2).ok_or(FromSqlError::InvalidType)?.because(reason))),
        };
        coded.into_iter().map(verdict).collect::<FromSqlResult<_>>().map(Self)
    }
}

pub(super) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// The `outcome` and `error` of a job that has ended.
pub(super) fn outcome(state: &State) -> (&'static str, Option<&str>) {
    (state.name(), if let State::Failed(error) = state { Some(error) } else { None })
}

/// A row of `jobs`, without its verdicts. One that has not ended reads as queued.
pub(super) fn job(row: Row<'_>) -> Result<Job> {
    let published = row.get::<Option<_>>("sequence")?.zip(row.get("first_claim")?);
    let state = match row.get::<Option<String>>("outcome")?.as_deref() {
        None => State::Queued,
        Some("done") => State::Done(published.map(|(sequence, first_claim)| Published { sequence, first_claim })),
        Some("cancelled") => State::Cancelled,
        Some("expired") => State::Expired,
        Some(_) => State::Failed(row.get("error")?),
    };
    let time = |column| Ok::<_, StoreError>(row.get::<Option<Time>>(column)?.map(|Time(time)| time));
    let details = Details {
        arrived: time("arrived")?,
        ended: time("ended")?,
        bytes: row.get("bytes")?,
        claims: row.get("claims")?,
        priority: row.get("priority")?,
        deadline: time("deadline")?,
        history: row.get::<Option<_>>("history")?.map(|Json(history)| history).unwrap_or_default(),
    };
    Ok(Job { details, ..Job::new(row.get("attempt")?, row.get("client")?, row.get("id")?, row.get("feed")?, state) })
}

/// How a list shows a damaged row of `jobs`: as a failed job, with whichever of its names can be read.
pub(super) fn damaged_job(row: Row<'_>, damage: &StoreError) -> Job {
    let name = |column| Name::parse("a name", &printable(row, column)).or_else(|_| Name::parse("a name", "unreadable"));
    let [client, id, feed] = ["client", "id", "feed"].map(|column| name(column).expect("the last is a name"));
    Job::new(0, client, id, feed, State::Failed(damage.to_string()))
}

/// A row of `jobs` that has its evidence.
pub(super) fn record(row: Row<'_>) -> Result<JobRecord> {
    Ok(JobRecord {
        spec: JobSpec {
            client: row.get("client")?,
            id: row.get("id")?,
            feed: row.get("feed")?,
            deadline: row.get::<Option<Time>>("deadline")?.map(|Time(deadline)| deadline),
            priority: row.get("priority")?,
            exclusive: row.get("exclusive")?,
            private: row.get("private")?,
        },
        fingerprint: row.get("fingerprint")?,
        arrived: row.get::<Time>("arrived")?.0,
        evidence: row.get("evidence")?,
        size: JobSize {
            bytes: row.get("bytes")?,
            claims: row.get("claims")?,
            claim_bytes: row.get("claim_bytes")?,
            hashes: row.get("hashes")?,
            work: Work::of(Kind::Chains, row.get("chain_work")?)
                + Work::of(Kind::Trees, row.get("tree_work")?)
                + Work::of(Kind::Signatures, row.get("signature_work")?),
        },
        is_judged: row.get("judged")?,
        interruptions: row.get("interruptions")?,
    })
}
