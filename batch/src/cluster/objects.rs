//! Byte strings of any length in a JetStream stream. Each is some chunks and then a head that gives its length.
//!
//! NATS's own object store waits for an acknowledgement of each chunk, and keeps the chunks of an upload that fails.

use std::error::Error;
use std::time::{Duration, Instant};

use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamErrorKind};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{Config, DirectGetErrorKind, DiscardPolicy, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, ServerInfo};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::json;

use super::error::NatsError;
use super::messages::{decode, encode};

const STREAM: &str = "proofhouse-v4";
const SUBJECTS: &str = "proofhouse.v4.objects";
/// Objects expire after this long, in case their server died. A server that still needs one sends it again.
const MAX_AGE: Duration = Duration::from_secs(15 * 60);
const REPLICAS: usize = 3;
/// Where an account's streams must have a size, the largest that it allows is taken, up to this.
const MAX_STREAM_BYTES: i64 = 8 << 30;
/// A report fits one chunk of this size.
const MAX_CHUNK_BYTES: usize = 512 << 10;
/// NATS counts a reply's headers against `max_payload`.
const HEADER_BYTES: usize = 512;
/// The bytes that may be on their way at once.
const WINDOW_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a process that is starting waits for a cluster to have a leader.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(90);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Where in the stream some messages are, which saves finding them again to delete them.
pub type Sequences = Vec<u64>;

/// The objects of all the servers and workers of one NATS account.
#[derive(Clone)]
pub struct Objects {
    client: Client,
    jetstream: Context,
    stream: Stream<()>,
}

/// Whether an error says that JetStream has no room.
pub(super) fn is_full(error: &NatsError) -> bool {
    let mut causes = std::iter::successors(Some(&**error as &(dyn Error + 'static)), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref::<jetstream::Error>()).is_some_and(|error| {
        [ErrorCode::ACCOUNT_RESOURCES_EXCEEDED, ErrorCode::INSUFFICIENT_RESOURCES, ErrorCode::STREAM_STORE_FAILED]
            .contains(&error.error_code())
    })
}

impl Objects {
    pub(super) async fn open(client: Client) -> Result<Self, NatsError> {
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(TIMEOUT);
        let objects = Self { stream: jetstream.get_stream_no_info(STREAM).await?, jetstream, client };
        let started = Instant::now();
        while let Err(error) = objects.check().await {
            // A cluster that is choosing a leader fails requests in many ways, or drops them.
            if objects.client.server_info().cluster.is_none() || started.elapsed() > ELECTION_TIMEOUT {
                return Err(error);
            }
            tracing::warn!(%error, "waiting for the NATS cluster");
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        Ok(objects)
    }

    /// Fails if objects cannot be stored now. It makes the stream if NATS has lost it, and gives it the replicas that it lacks.
    pub(super) async fn check(&self) -> Result<(), NatsError> {
        let stream = match self.jetstream.get_stream(STREAM).await {
            Err(error) if matches!(error.kind(), GetStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND) => {
                self.create().await?
            }
            stream => stream?,
        };
        let info = stream.cached_info();
        if matches!(self.client.server_info(), ServerInfo { cluster: Some(_), .. }) {
            info.cluster.as_ref().and_then(|cluster| cluster.leader.as_ref()).ok_or("its stream has no leader")?;
            if info.config.num_replicas < REPLICAS {
                // This fails while the cluster has too few nodes.
                _ = self.jetstream.update_stream(Config { num_replicas: REPLICAS, ..info.config.clone() }).await;
            }
        }
        Ok(())
    }

    /// Tries for three replicas and no limit on size, and then for less.
    async fn create(&self) -> Result<Stream, NatsError> {
        let replicas: &[usize] = if self.client.server_info().cluster.is_some() { &[REPLICAS, 1] } else { &[1] };
        let sizes = [-1].into_iter().chain((0..=13).map(|halvings| MAX_STREAM_BYTES >> halvings));
        let mut first_refusal = None;
        for (&num_replicas, max_bytes) in replicas.iter().flat_map(|count| std::iter::repeat(count).zip(sizes.clone()))
        {
            let config = Config {
                name: STREAM.into(),
                subjects: vec![format!("{SUBJECTS}.>")],
                max_messages_per_subject: 1,
                discard: DiscardPolicy::New,
                max_age: MAX_AGE,
                allow_direct: true,
                num_replicas,
                max_bytes,
                ..Config::default()
            };
            match self.jetstream.create_stream(config).await {
                Ok(stream) => return Ok(stream),
                Err(error) => match error.kind() {
                    CreateStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NAME_EXIST => {
                        return Ok(self.jetstream.get_stream(STREAM).await?);
                    }
                    CreateStreamErrorKind::JetStream(_) => _ = first_refusal.get_or_insert(error),
                    _ => return Err(error.into()),
                },
            }
        }
        Err(first_refusal.expect("each try was refused").into())
    }

    /// Stores an object. If that fails, some of its chunks may be stored.
    pub async fn put(&self, name: &str, bytes: Bytes, seen: &mut Sequences) -> Result<(), NatsError> {
        let size = self.client.server_info().max_payload.saturating_sub(HEADER_BYTES).clamp(1, MAX_CHUNK_BYTES);
        let chunk = |index: usize| (index.to_string(), bytes.slice(index * size..bytes.len().min((index + 1) * size)));
        let head = ("head".into(), encode(&(bytes.len(), size)).into());
        let messages = Vec::from_iter((0..bytes.len().div_ceil(size)).map(chunk).chain([head]));
        // `then` keeps their order, so the head arrives last.
        let sent = stream::iter(messages)
            .then(|(part, bytes)| self.jetstream.publish(format!("{SUBJECTS}.{name}.{part}"), bytes));
        let mut acknowledged = std::pin::pin!(sent.map_ok(IntoFuture::into_future).try_buffered(WINDOW_BYTES / size));
        while let Some(acknowledgement) = acknowledged.try_next().await? {
            seen.push(acknowledgement.sequence);
        }
        Ok(())
    }

    async fn part(&self, name: &str, part: String) -> Result<Option<StreamMessage>, NatsError> {
        match self.stream.direct_get_last_for_subject(format!("{SUBJECTS}.{name}.{part}")).await {
            Err(error) if error.kind() == DirectGetErrorKind::NotFound => Ok(None),
            message => Ok(Some(message?)),
        }
    }

    pub(super) async fn has(&self, name: &str) -> Result<bool, NatsError> {
        Ok(self.part(name, "head".into()).await?.is_some())
    }

    /// An object, if all of it is there. It is an error if it is longer than `max_bytes`.
    pub(super) async fn get(
        &self,
        name: &str,
        max_bytes: usize,
        seen: &mut Sequences,
    ) -> Result<Option<Vec<u8>>, NatsError> {
        let chunk = |index: usize| self.part(name, index.to_string());
        let (Some(head), first) = tokio::try_join!(self.part(name, "head".into()), chunk(0))? else { return Ok(None) };
        let (length, size) = decode::<(usize, usize)>(&head.payload)
            .filter(|&(length, size)| length <= max_bytes && (1..=MAX_CHUNK_BYTES).contains(&size))
            .ok_or("an object is malformed, or too long")?;
        seen.extend(first.iter().chain([&head]).map(|message| message.sequence));
        let mut bytes = first.map(|chunk| Vec::from(chunk.payload)).unwrap_or_default();
        let mut chunks = stream::iter(1..length.div_ceil(size)).map(chunk).buffered((WINDOW_BYTES / size).min(256));
        while bytes.len() < length
            && let Some(Some(chunk)) = chunks.try_next().await?
        {
            seen.push(chunk.sequence);
            bytes.extend_from_slice(&chunk.payload);
        }
        Ok((bytes.len() == length).then_some(bytes))
    }

    /// Deletes every object whose name is `prefix`, or starts with it and a dot.
    ///
    /// A purge would be simpler, but nats-server 2.9 goes on counting what that removes against its limit.
    pub(super) async fn delete(&self, prefix: &str, seen: &mut Sequences) -> Result<(), NatsError> {
        let remove = |sequence: u64| async move {
            // The answer says at worst that it is gone already.
            let request = json!({ "seq": sequence, "no_erase": true });
            self.jetstream.request::<_, _, IgnoredAny>(format!("STREAM.MSG.DELETE.{STREAM}"), &request).await.map(drop)
        };
        stream::iter(std::mem::take(seen)).map(Ok).try_for_each_concurrent(64, remove).await?;
        let mut next = 0;
        loop {
            match self.stream.direct_get_next_for_subject(format!("{SUBJECTS}.{prefix}.>"), Some(next)).await {
                Err(error) if error.kind() == DirectGetErrorKind::NotFound => return Ok(()),
                found => next = found?.sequence + 1,
            }
            remove(next - 1).await?;
        }
    }
}
