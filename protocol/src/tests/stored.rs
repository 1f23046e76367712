//! Proofs that the prover's tests pin. A seal depends on every gate of every chip and on every check of the recorded verifier,
//! so any change to one of those fails here.

use proofhouse_bench::Workload;
use proofhouse_kernels::binary::Gf192;
use proofhouse_ledger::Claim;

use crate::Failure;
use crate::chips::ChipKind;
use crate::evaluator::Native;
use crate::leaf::Shape;
use crate::matrix::{self, Part};
use crate::proof::{assemble, verify};
use crate::transcript::Role;
use crate::verify::{Reader, node};

const LONE: &[u8] = include_bytes!("../../stored/lone.proof");
const SEALED: &[u8] = include_bytes!("../../stored/sealed.proof");

fn claims() -> Vec<Claim> {
    let mut workload = Workload::new(3);
    let checks = [workload.chain(3), workload.walk(40), workload.typical_jump(600), workload.chain(4000)];
    checks.map(|check| check.claim().unwrap()).into()
}

#[test]
fn both_hold_for_their_claims_and_no_others() {
    let claims = claims();
    for proof in [LONE, SEALED] {
        assert_eq!(verify(&claims.as_slice(), proof), Ok(()));
        assert!(assemble(&[], &proof[8..]) == proof);
    }
    assert_eq!(verify(&&claims[1..], LONE), Err(Failure::OtherClaims));
    assert_eq!(verify(&claims.as_slice(), &[LONE, &[0]].concat()), Err(Failure::TrailingBytes { found: 1 }));
    assert_eq!(verify(&claims.as_slice(), &LONE[..LONE.len() - 1]), Err(Failure::Truncated));
}

#[test]
fn damage_is_caught_by_the_check_that_follows_it() {
    let claims = claims();
    let damaged = |proof: &[u8], at: usize| {
        let mut proof = proof.to_vec();
        proof[at] ^= 1;
        verify(&claims.as_slice(), &proof).unwrap_err()
    };
    let found = [0, 15, 23, 200, 400, 20_000, LONE.len() - 1000].map(|at| damaged(LONE, at));
    let [bus, chi] = [Failure::Bus { level: 2 }, Failure::Chi { round: 15 }];
    assert_eq!(
        found,
        [Failure::Range, Failure::Chips, Failure::Capacity, Failure::Unbalanced, bus, chi, Failure::Path]
    );
    assert_eq!([17, SEALED.len() - 1].map(|at| damaged(SEALED, at)), [Failure::Range, Failure::Merge]);
}

#[test]
fn a_false_value_of_the_matrix_is_caught() {
    let mut verified = node::verify(&mut Reader::new(Native(&SEALED[16..]), Role::Seal), node::SEAL).unwrap();
    verified.claim.value += Gf192::ONE;
    assert_eq!(matrix::check(&Part::all(), &verified.claim.times(Gf192::ONE)), Err(Failure::Matrix));
}

#[test]
fn a_lone_leaf_has_the_smallest_shape_and_none_past_the_full_one() {
    let variables = |kind: ChipKind, groups: usize| {
        let shape = Shape::smallest([(kind.chip(), groups)].into_iter())?;
        Some([shape.commitment.variables, shape.group_variables, shape.row_group_variables])
    };
    assert_eq!(variables(ChipKind::WalkStep, 1), Some([12, 3, 3]));
    // Each of these chips runs out of one thing first: words, groups and rows.
    let limits = [
        (ChipKind::LatticeKey, 511, [24, 9, 13]),
        (ChipKind::WalkEnd, 16_383, [23, 14, 3]),
        (ChipKind::WalkStride, 1023, [23, 10, 14]),
    ];
    for (kind, most, expected) in limits {
        assert_eq!([most, most + 1].map(|groups| variables(kind, groups)), [Some(expected), None], "{kind:?}");
    }
}
