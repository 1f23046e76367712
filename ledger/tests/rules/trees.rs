//! The checks on trees.

use proofhouse_bench::Workload;
use proofhouse_ledger::rules::state::Entry;
use proofhouse_ledger::tree::{self, LEAF, PathBits, Side};
use proofhouse_ledger::{Check, Verdict};

use crate::support::{assert_reasons, spoilt, verdict};

#[test]
fn each_clause_rejects_with_its_own_reason() {
    let mut workload = Workload::new(1);
    let cases = [
        spoilt!(Storage, workload.storage(1000, 3, 4096), check:
            check.claim.size = 0 => "claim: 1 to 2^40",
            check.claim.size = (1 << 40) + 1 => "claim: 1 to 2^40",
            check.claim.challenges = 0 => "claim: 1 to 16",
            check.claim.challenges = 17 => "claim: 1 to 16",
            check.leaves.pop() => "one leaf for each",
            check.leaves[2].data.push(0) => "longer than 4,096",
            check.leaves[1].path.resize(41, [0; 32]) => "longer than any",
            check.leaves[1].path.pop() => "length does not fit",
            check.leaves[2].data[4095] ^= 1 => "does not lead",
            check.leaves[0].path[3][0] ^= 1 => "does not lead",
        ),
        spoilt!(Inclusion, workload.inclusion(77, 300), check:
            check.claim.index = 77 => "claim: past the tree",
            check.path.push([0; 32]) => "length does not fit",
            check.claim.data.pop() => "does not lead",
        ),
        spoilt!(Log, workload.log(6, 11), check:
            check.claim.old_size = 12 => "claim: shrunk",
            (check.claim.old_size, check.claim.new_size) = (0, 0) => "claim: empty root",
            check.claim.old_size = 11 => "claim: root has changed",
            check.claim.old_size = 0 => "length does not fit",
            check.path.clear() => "length does not fit",
            check.claim.old_root[0] ^= 1 => "old root",
            check.claim.new_root[0] ^= 1 => "lead to the root",
        ),
        spoilt!(Cohort, workload.cohort(5), check:
            check.claim.count = (1 << 20) + 1 => "claim: more than 2^20",
            check.claim.index = 5 => "claim: past the cohort",
            check.path.pop() => "length does not fit",
            check.path[1].sums.burst = u128::MAX => "overflows",
            check.claim.root.sums.rate += 1 => "not the root's",
            check.claim.member.budget ^= 1 => "does not lead",
            check.path.swap(0, 1) => "does not lead",
        ),
        spoilt!(State, workload.state(200, true), check:
            check.siblings.resize(257, [0; 32]) => "more than 256",
            check.claim.value = None => "another value",
            check.terminal = None => "another value",
            (check.claim.value, check.terminal) = (None, Some(Entry { key: [0; 32], value: [0; 32] })) => "elsewhere",
            (check.claim.value, check.terminal) = (None, None) => "does not lead",
            check.siblings[0][0] ^= 1 => "does not lead",
        ),
    ];
    assert_reasons(&cases.concat());
}

/// The workload builds its paths by the RFC's recursions, which the rules do not use.
#[test]
fn every_small_log_any_tree_and_the_largest_of_each_kind_are_valid() {
    let mut workload = Workload::new(2);
    let sizes = (0..20).flat_map(|new| (0..=new).map(move |old| (old, new)));
    let mut checks: Vec<_> = sizes.map(|(old, new)| workload.log(old, new)).collect();
    checks.extend((0..200).map(|_| workload.any_tree()));
    checks.extend([workload.storage(1 << 40, 16, 9), workload.cohort(1 << 20), workload.state(256, true)]);
    assert!(checks.iter().all(|check| verdict(check) == Verdict::Valid));
}

#[test]
fn an_entry_in_an_absent_keys_place_shares_just_the_bits_on_the_way() {
    let Check::State(mut check) = Workload::new(3).state(10, true) else { panic!() };
    check.claim.value = None;
    for (bit, reason) in [(0, "elsewhere"), (9, "elsewhere"), (10, "does not lead")] {
        let mut check = check.clone();
        check.terminal.as_mut().unwrap().key[bit / 8] ^= 0x80 >> (bit % 8);
        assert_reasons(&[(Check::State(check), reason)]);
    }
}

#[test]
fn a_root_is_where_its_leaves_paths_lead() {
    let leaves = [0, 1, 2, 3, 4].map(|index| LEAF.hash(&[&[index]]));
    let path = [leaves[2], tree::root(&leaves[..2]), leaves[4]];
    let bits = PathBits::new(3, 5).unwrap();
    assert_eq!(bits.ancestors(leaves[3], &path).last(), Some(tree::root(&leaves)));
    assert_eq!((bits.rights(), bits.side(1), bits.side(2)), (0b011, Side::Right, Side::Left));
    assert_eq!(PathBits::new(5, 5), None);
}

#[test]
fn the_largest_tree_has_64_levels() {
    assert_eq!(PathBits::new(0, u64::MAX).unwrap().depth(), 64);
    assert_eq!(PathBits::new(u64::MAX - 1, u64::MAX).unwrap().depth(), 63);
}
