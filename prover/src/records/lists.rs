//! The records of hashed lists: the statement's, the carries, and a threshold's seats.

use proofhouse_kernels::Backend;
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::statement::{Entry, GROUP_CLAIMS, Post, link, list_post, posts_of};

use super::record::{Record, Records};
use crate::leaf::Leaf;
use crate::tasks::{SeatEvidence, Task};

fn add(kind: ChipKind, Entry { post, rest }: Entry, digest: &Digest, records: &mut Records) {
    let record = Record::new(kind).numbers("has_rest", (kind == ChipKind::OpenEntry).then_some(rest.is_some().into()));
    records.add(record.bytes("rest", &rest.unwrap_or_default()).bytes("post", &post).bytes("image", digest));
}

/// Opens some posts, whose lists have these digests, and which `rest` follows.
fn open(posts: &[Post], digests: &[Digest], rest: Option<Digest>, records: &mut Records) {
    for (place, &post) in posts.iter().enumerate() {
        add(
            ChipKind::OpenEntry,
            Entry { post, rest: digests.get(place + 1).copied().or(rest) },
            &digests[place],
            records,
        );
    }
}

/// Brings in the goals that a leaf's tasks open and its first carry, and sends its last carry out.
pub(super) fn of_leaf(backend: Backend, leaf: &Leaf, tasks: &[(usize, Task<'_>)]) -> Records {
    let (mut records, tasks) = (Records::default(), Vec::from_iter(tasks.iter().filter(|(_, task)| task.opens_goal())));
    let posts = posts_of(backend, &Vec::from_iter(tasks.iter().map(|(_, task)| task.goal.clone())));
    let (mut unlisted, mut groups) = (posts.as_slice(), Vec::<(&[Post], _)>::new());
    for group in tasks.chunk_by(|(a, _), (b, _)| a / GROUP_CLAIMS == b / GROUP_CLAIMS) {
        let own = unlisted
            .split_off(..group.iter().map(|(_, task)| task.goal.post_count()).sum())
            .expect("they were counted");
        groups.push((own, leaf.end.group_rest.filter(|_| unlisted.is_empty())));
    }
    let mut later_groups = leaf.end.later_groups;
    for (index, (&(posts, rest), digests)) in groups.iter().zip(link(backend, &groups)).enumerate().rev() {
        open(posts, &digests, rest, &mut records);
        // The first group may have been opened in an earlier leaf.
        if index > 0 || leaf.start.group_rest.is_none() {
            let entry = Entry { post: list_post(&digests[0]), rest: Some(later_groups) };
            later_groups = entry.digest();
            add(ChipKind::OpenEntry, entry, &later_groups, &mut records);
        }
    }
    for (kind, carry) in [(ChipKind::OpenEntry, &leaf.start), (ChipKind::CloseEntry, &leaf.end)] {
        carry.entries().into_iter().for_each(|entry| add(kind, entry, &entry.digest(), &mut records));
    }
    records
}

/// Reads a seat and, if it counts, opens its ballot.
pub(super) fn seat(SeatEvidence { seat, entry, needed, signatures, .. }: &SeatEvidence<'_>, records: &mut Records) {
    let votes = !signatures.is_empty();
    let weight_left = if votes { needed.after(seat).weight } else { needed.weight };
    let record = Record::new(ChipKind::Seat)
        .bytes("rest", &entry.rest)
        .bytes("ballot", &entry.ballot[0])
        .bytes("weight", &seat.weight.to_le_bytes())
        .number("families", seat.families.into())
        .number("votes", votes.into())
        .bytes("counted", &(needed.weight - weight_left).to_le_bytes())
        .bytes("weight_left", &weight_left.to_le_bytes());
    records.add(record.number("families_needed", needed.families.into()).bytes("image", &entry.digest));
    if votes {
        open(&entry.posts, &entry.ballot, None, records);
    }
}
