//! Built streams against the ledger's reference rules.

use std::ops::ControlFlow;

use proofhouse_bench::PlainVerdict;
use proofhouse_kernels::Backend;
use proofhouse_ledger::rules::chain::walk;
use proofhouse_ledger::rules::settlement::{SettlementCheck, SettlementClaim, Stream};
use proofhouse_ledger::{Check, Verdict};
use proofhouse_offchain::stream::{PartialTree, Plan, build_all};

#[test]
fn every_payment_of_every_shape_settles() {
    let shapes = [(1, 0), (1, 1), (5, 2), (30, 0), (30, 7), (30, 30), (33, 1), (64, 8), (9, 5)];
    let plans = shapes.map(|(length, spacing)| Plan::new([length as u8; 32], length, spacing).unwrap());
    let mut steps = 0;
    let mut count = |done| {
        steps += done;
        ControlFlow::Continue(())
    };
    let built = build_all(&Backend::detect(), plans.to_vec(), &mut count).unwrap();
    assert_eq!(steps, shapes.iter().map(|(length, _)| length).sum::<u64>());
    for (built, (length, spacing)) in built.iter().zip(shapes) {
        assert_eq!(built.anchor(), walk(*built.plan().seed(), length));
        let head = built.anchor();
        let checkpoints = built.root();
        let stream = Stream { unit: 1, length, position: 0, head, escrow: length.into(), spacing, checkpoints };
        for position in 1..=length {
            let (from, steps) = built.walk_to(position).unwrap();
            assert!(spacing == 0 || steps < spacing);
            let (checkpoint, path) = built.jump(position).unzip();
            let claim = SettlementClaim { stream_id: [0; 32], stream, position, value: walk(from, steps), checkpoint };
            let check = Check::Settlement(SettlementCheck::new(claim, path.unwrap_or_default()).unwrap());
            assert_eq!(check.judge_plainly(), Verdict::Valid, "{position} of {length} by {spacing}");
        }
        assert!(built.walk_to(length + 1).is_none() && built.jump(length + 1).is_none());
    }
}

#[test]
fn a_long_stream_is_built_in_parts_and_can_be_stopped() {
    let plan = Plan::new([1; 32], 600_001, 1000).unwrap();
    let built = build_all(&Backend::detect(), vec![plan.clone()], &mut |_| ControlFlow::Continue(())).unwrap();
    assert_eq!(built[0].anchor(), walk([1; 32], 600_001));
    assert!(build_all(&Backend::detect(), vec![plan], &mut |_| ControlFlow::Break(())).is_none());
}

#[test]
fn a_payment_and_a_path_give_the_paths_below() {
    for last in 1..20 {
        let plan = Plan::new([1; 32], last, 1).unwrap();
        let built = build_all(&Backend::detect(), vec![plan], &mut |_| ControlFlow::Continue(())).unwrap().remove(0);
        let path = |index| built.jump(index).unwrap().1;
        for (paid, with_path) in
            (0..=last).flat_map(|paid| (0..=last).map(Some).chain([None]).map(move |with| (paid, with)))
        {
            let known = with_path.map(|index| (index, path(index)));
            let known = known.as_ref().map(|(index, path)| (*index, &path[..]));
            let tree = PartialTree::new(last + 1, &built.elements()[..=paid as usize], known);
            assert_eq!(tree.is_some(), with_path.unwrap_or(last) <= paid);
            let Some(tree) = tree else { continue };
            assert!(tree.known_leaves() > if paid == last { last } else { with_path.unwrap() });
            for index in 0..tree.known_leaves() {
                assert_eq!(tree.path(index), path(index));
            }
        }
    }
}
