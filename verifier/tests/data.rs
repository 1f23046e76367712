//! Data roots and shares against the ledger's definition, written plainly.

use proofhouse_bench::PlainVerdict;
use proofhouse_ledger::data_square::{self, Axis, GENERATOR, MODULUS, SHARE, axis_leaf};
use proofhouse_verifier::data::{BlobTooLong, DataSquare, MAX_BLOB_BYTES, side};
use proofhouse_verifier::tree;
use proofhouse_verifier::{Backend, Check, Digest, Verdict};
use rand::prelude::*;

fn times(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(MODULUS)) as u64
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..64).rev().fold(1, |power, bit| times(times(power, power), if exponent >> bit & 1 == 1 { base } else { 1 }))
}

/// By Lagrange's formula. On the `k`-th roots of unity, the weight of `xᵢ` at `y` is `xᵢ·(yᵏ − 1) / (k·(y − xᵢ))`.
fn extend_all(lines: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
    let k = lines[0].len() as u64;
    let point = |exponent: u64| power(GENERATOR, (MODULUS - 1) / (2 * k) * exponent);
    let minus = |a: u64, b: u64| if a >= b { a - b } else { MODULUS - (b - a) };
    let weight = |x: u64, y: u64| times(times(x, minus(power(y, k), 1)), power(times(k, minus(y, x)), MODULUS - 2));
    let weights = Vec::from_iter(
        (0..k).map(|odd| Vec::from_iter((0..k).map(|even| weight(point(2 * even), point(2 * odd + 1))))),
    );
    let value = |line: &[u64], weights: &[u64]| {
        let sum: u128 = line.iter().zip(weights).map(|(&symbol, &weight)| u128::from(times(symbol, weight))).sum();
        (sum % u128::from(MODULUS)) as u64
    };
    lines
        .iter()
        .map(|line| line.iter().copied().chain(weights.iter().map(|weights| value(line, weights))).collect())
        .collect()
}

fn transposed(lines: &[Vec<u64>]) -> Vec<Vec<u64>> {
    (0..lines[0].len()).map(|at| lines.iter().map(|line| line[at]).collect()).collect()
}

fn share_leaf(symbol: u64) -> Digest {
    SHARE.hash(&[&symbol.to_be_bytes()])
}

fn roots(lines: &[Vec<u64>]) -> Vec<Digest> {
    lines.iter().map(|line| tree::root(&Vec::from_iter(line.iter().copied().map(share_leaf)))).collect()
}

#[test]
fn the_specifications_example() {
    let digest = hex::decode("0b91712df24f0487bd65a570d2d12e7b5c4c8670527b4cf394e8c4807714fe5f").unwrap();
    let blob = [&223_u64.to_le_bytes()[..], &digest, &[0; 8]].concat();
    let square = DataSquare::new(Backend::detect(), &blob).unwrap();
    assert_eq!(square.k(), 4);
    assert_eq!(hex::encode(square.data_root()), "52bbda7cb94b798ee23c7ceb6dadfe45b7ae368d1eba1aed9aed5a36bce95dc9");
}

#[test]
fn every_backend_gives_the_plain_roots_and_shares_that_lead_to_them() {
    let mut rng = StdRng::seed_from_u64(1);
    for (bytes, k) in [(0, 2), (21, 2), (22, 4), (105, 4), (106, 8), (1786, 32), (7162, 64), (30_000, 128)] {
        let blob = Vec::from_iter((0..bytes).map(|_| if bytes == 105 { 0xFF } else { rng.random() }));
        let given = (0..k).map(|row| Vec::from_iter((0..k).map(|column| data_square::symbol(&blob, row * k + column))));
        let columns = extend_all(transposed(&extend_all(given.collect())));
        let rows = transposed(&columns);
        let (row_roots, column_roots) = (roots(&rows), roots(&columns));
        let leaves =
            |axis, roots: &[Digest]| Vec::from_iter((0..).zip(roots).map(|(at, root)| axis_leaf(axis, at, root)));
        let axis_root = tree::root(&[leaves(Axis::Row, &row_roots), leaves(Axis::Column, &column_roots)].concat());

        for backend in Backend::available() {
            let square = DataSquare::new(backend, &blob).unwrap();
            assert!(
                square.row_roots() == row_roots && square.column_roots() == column_roots,
                "{backend}, {bytes} bytes"
            );
            assert_eq!((square.k(), square.data_root()), (k, data_square::data_root(k, &axis_root)));
            for (row, column) in [(0, 0), (k - 1, k), (k, k - 1), (2 * k - 1, 2 * k - 1)] {
                let share = square.share(row, column).unwrap();
                assert_eq!((share.claim.symbol, share.claim.data_root), (rows[row][column], square.data_root()));
                assert_eq!(Check::Share(share).judge_plainly(), Verdict::Valid);
            }
            assert_eq!((square.share(2 * k, 0), square.share(0, 2 * k)), (None, None));
        }
    }
}

#[test]
fn a_blob_past_the_largest_square_is_refused() {
    assert_eq!([0, 1].map(|more| side(MAX_BLOB_BYTES + more)), [Ok(2048), Err(BlobTooLong(MAX_BLOB_BYTES + 1))]);
}
