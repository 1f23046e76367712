//! A whole proof, and the pieces that it is made from.
//!
//! ```text
//! le32 version ‖ le32 length ‖ batches' members ‖ le64 0 ‖ the seal
//! le32 version ‖ le32 length ‖ batches' members ‖ le64 with a bit for each chip that is used ‖ a lone leaf
//! ```

use proofhouse_kernels::binary::Gf192;
use proofhouse_ledger::ClaimList;

use crate::Failure;
use crate::chips::ChipKind;
use crate::dimensions::VERSION;
use crate::evaluator::{Evaluator, Native};
use crate::hash::words_of;
use crate::leaf::{LeafCircuit, Shape};
use crate::matrix::{self, Part};
use crate::statement::Statement;
use crate::transcript::Role;
use crate::verify::{Reader, Span, Verified, leaf, node};

/// Checks a proof of this format.
pub fn verify(claims: &dyn ClaimList, proof: &[u8]) -> Result<(), Failure> {
    let mut rest = Native(proof);
    let header = rest.read()?;
    if header as u32 != VERSION {
        return Err(Failure::Range);
    }
    let (members, rest) = rest.0.split_at_checked((header >> 32) as usize).ok_or(Failure::Truncated)?;
    let statement = Statement::of(claims, members)?;
    let span = verify_top(rest)?;
    let [start, end] = [statement.list(0), statement.claims].map(|digest| words_of(&digest).map(Gf192::from));
    if span == (Span { start, end }) { Ok(()) } else { Err(Failure::OtherClaims) }
}

/// The proof that has this top.
pub fn assemble(members: &[u8], top: &[u8]) -> Vec<u8> {
    [&VERSION.to_le_bytes()[..], &(members.len() as u32).to_le_bytes(), members, top].concat()
}

/// Checks a proof's **top**: its bytes from the word that says whether they are a seal or a lone leaf.
pub fn verify_top(top: &[u8]) -> Result<Span<Gf192>, Failure> {
    let mut top = Native(top);
    match top.read()? {
        0 => Ok(verify_piece(Role::Seal, top.0)?.span),
        chips => verify_lone_leaf(chips, top.0),
    }
}

/// Checks a leaf, a node or a seal, and its claim on the fixed matrix.
pub fn verify_piece(role: Role, piece: &[u8]) -> Result<Verified<Gf192>, Failure> {
    let mut reader = Reader::new(Native(piece), role);
    let verified = match role {
        Role::Leaf => leaf::verify(&mut reader)?,
        Role::Node => node::verify(&mut reader, node::INNER)?,
        Role::Seal => node::verify(&mut reader, node::SEAL)?,
        Role::LoneLeaf(_) => return Err(Failure::Chips),
    };
    reader.evaluator.finish()?;
    if verified.height == Gf192::ZERO {
        return Err(Failure::Height);
    }
    matrix::check(&Part::all(), &verified.claim.times(Gf192::ONE))?;
    Ok(verified)
}

/// Checks a leaf that has just these chips, and the smallest shape that holds them. It has no merge.
fn verify_lone_leaf(chips: u64, piece: &[u8]) -> Result<Span<Gf192>, Failure> {
    let kinds = ChipKind::ALL.iter().copied().filter(|&kind| chips >> kind as usize & 1 == 1);
    let mut counts = Native(piece);
    let groups = kinds.clone().map(|_| counts.read()).collect::<Result<Vec<_>, _>>()?;
    if chips >> ChipKind::ALL.len() != 0 || groups.contains(&0) {
        return Err(Failure::Chips);
    }
    let groups = groups.into_iter().map(|groups| usize::try_from(groups).unwrap_or(usize::MAX));
    let shape = Shape::smallest(kinds.clone().map(ChipKind::chip).zip(groups)).ok_or(Failure::Capacity)?;

    let (circuit, mut reader) = (LeafCircuit::new(kinds), Reader::new(Native(piece), Role::LoneLeaf(chips)));
    let (span, claim) = leaf::verify_until_merge(&mut reader, &circuit, shape)?;
    reader.evaluator.finish()?;
    matrix::check(&[Part::Chips(&circuit)], &claim)?;
    Ok(span)
}
