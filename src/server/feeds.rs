//! The calls of `ProveService` that are about feeds.

use std::sync::Arc;

use futures_util::stream;
use proofhouse_batch::jobs::{Bundle, Feed, JobError, JobService, Name, StoreError};
use proofhouse_proto::v1;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use tonic::Status;

use super::access::Right;
use super::budget::{Account, Held, Holding};
use super::call::{Answer, Call, Methods};
use super::errors::status;
use super::messages::feed;
use super::prove::Service;
use super::replies::{Encoded, Reply};

/// The field that has the bundle, in the replies of both `GetBundle` and `Subscribe`.
const BUNDLE_FIELD: u32 = 1;
const FEEDS_PER_PAGE: u32 = 256;

pub fn routes(methods: Methods<Service>) -> Methods<Service> {
    methods
        .add("GetFeed", get_feed)
        .add("ListFeeds", list_feeds)
        .add("GetBundle", get_bundle)
        .add("Subscribe", subscribe)
}

/// Encoded messages merge when they are joined, so a stored bundle gets its other fields without being decoded.
fn encode(Bundle { feed, sequence, id, message }: Bundle) -> Encoded {
    let before = v1::Bundle { feed: feed.to_string(), sequence, ..Default::default() }.encode_to_vec();
    let after = v1::Bundle { bundle_id: id.into(), ..Default::default() }.encode_to_vec();
    let mut field = Vec::new();
    encode_key(BUNDLE_FIELD, WireType::LengthDelimited, &mut field);
    encode_varint((before.len() + message.len() + after.len()) as u64, &mut field);
    Encoded::joined(&[&field, &before, &message, &after])
}

async fn bundle_reply(service: &Service, account: &Account, feed: &Name, sequence: u64) -> Result<Reply, Status> {
    let bytes = service.stored(|jobs| jobs.bundle_bytes(feed, sequence)).await?;
    // The database's copy and ours are in memory together.
    let room = account.reply_room(2 * bytes as usize).await;
    account.reply_in(room, service.stored(|jobs| jobs.bundle(feed, sequence).map(encode)).await?)
}

async fn get_feed(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::GetFeedRequest { feed: name }, charge } = call.requests.only().await?;
    let name = feed(&name)?;
    call.session.caller.allow_reading(&name)?;
    let feed = service.stored(|jobs| jobs.feed(&name)).await?;
    let range = v1::GetFeedResponse { oldest_sequence: feed.oldest().unwrap_or(0), latest_sequence: feed.latest };
    call.answer(Held { value: Encoded::new(&range), charge }).await
}

async fn list_feeds(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::ListFeedsRequest { page_token }, charge } = call.requests.only().await?;
    let caller = &call.session.caller;
    let list = |jobs: &JobService| match caller.feeds.as_ref().filter(|_| !caller.rights.contains(&Right::Administer)) {
        // A page's token would name a feed that the caller may not know of.
        Some(granted) => {
            let found = granted.iter().map(|name| (name.clone(), jobs.feed(name)));
            let found = found.filter(|(_, range)| !matches!(range, Err(JobError::NoFeed(_))));
            let readable = |(name, range)| match range {
                Err(JobError::Store(StoreError::Damaged(_))) => Ok((name, None)),
                range => range.map(|range| (name, Some(range))),
            };
            Ok((found.map(readable).collect::<Result<_, _>>()?, None))
        }
        None => {
            let feeds = jobs.feeds(&page_token, FEEDS_PER_PAGE)?;
            let next = feeds.get(FEEDS_PER_PAGE as usize - 1).map(|(name, _)| name.to_string());
            Ok((feeds, next))
        }
    };
    let (feeds, next): (Vec<(Name, Option<Feed>)>, _) = service.stored(list).await?;
    let feeds = feeds.into_iter().map(|(name, range)| v1::FeedState {
        feed: name.to_string(),
        oldest_sequence: range.and_then(|range| range.oldest()).unwrap_or(0),
        latest_sequence: range.map_or(0, |range| range.latest),
        damaged: range.is_none(),
    });
    let listed = v1::ListFeedsResponse { feeds: feeds.collect(), next_page_token: next.unwrap_or_default() };
    call.answer(Held { value: Encoded::new(&listed), charge }).await
}

async fn get_bundle(service: Arc<Service>, mut call: Call) -> Answer {
    let v1::GetBundleRequest { feed: name, sequence } = call.requests.only().await?.value;
    let (name, caller) = (feed(&name)?, &call.session.caller);
    if let Err(refusal) = caller.allow_reading(&name) {
        let is_own = service.stored(|jobs| jobs.is_own_bundle(&caller.name, &name, sequence)).await?;
        if !(is_own && caller.rights.contains(&Right::Submit)) {
            let reason = format!("{}, and that is not a bundle of its own jobs alone", refusal.message());
            return Err(Status::permission_denied(reason));
        }
    }
    Ok(call.account.respond(bundle_reply(&service, &call.account, &name, sequence).await?))
}

async fn subscribe(service: Arc<Service>, mut call: Call) -> Answer {
    let Held { value: v1::SubscribeRequest { feed: name, from_sequence, after }, charge: _charge } =
        call.requests.only().await?;
    let name = feed(&name)?;
    call.session.caller.allow_reading(&name)?;
    let subscription = service.stored(|jobs| jobs.subscribe(name.clone(), from_sequence, &after)).await?;
    let state = (service, call.account.clone(), name.clone(), subscription);
    let replies = stream::try_unfold(state, async |(service, account, name, mut subscription)| {
        let sequence = subscription.next().await.map_err(status)?;
        let reply = bundle_reply(&service, &account, &name, sequence).await?;
        Ok(Some((reply, (service, account, name, subscription))))
    });
    let replies = call.session.while_allowed(move |caller| caller.allow_reading(&name), replies);
    Ok(call.account.respond_with_all(Holding::Reply, replies))
}
