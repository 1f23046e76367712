//! Quorums and policies that are not met.

use proofhouse_bench::{Signer, Workload};
use proofhouse_kernels::Backend;
use proofhouse_ledger::{Check, Scheme};
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::statement::{Goal, Needed, ThresholdGoal, goals_of, posts_of};

use super::forgery::{Forgery, bits_of};
use super::simulator::{self, Flaw};
use crate::records::{Records, task_records};
use crate::tasks::{Evidence, NumberedCheck, SeatEvidence, Task};

const SEAT: ChipKind = ChipKind::Seat;

/// What the chips make of a check's seats, if its goal needs `more` weight, each seat is changed, and then the records are.
fn flaw(
    check: &Check,
    more: u128,
    change: impl Fn(&mut SeatEvidence<'_>),
    tamper: impl FnOnce(&mut Records),
) -> Result<(), Flaw> {
    let (backend, claim) = (Backend::detect(), check.claim().unwrap());
    let mut tasks = NumberedCheck { index: 0, first_number: 0, check, claim: &claim }
        .tasks(backend, &[], 0..usize::MAX, &[])
        .unwrap();
    let raised = |needed: Needed| Needed { weight: needed.weight + more, ..needed };
    let Goal::Threshold(goal) = tasks[0].1.goal.clone() else { panic!("no seat can be spared") };
    let mut records = Records::default();
    for (_, task) in &mut tasks {
        let Evidence::Seat(seat) = &mut task.evidence else { unreachable!() };
        seat.needed = raised(seat.needed);
        change(seat);
        records = records.joined(task_records(task));
    }
    tamper(&mut records);
    simulator::check(
        &records,
        &posts_of(backend, &[Goal::Threshold(ThresholdGoal { needed: raised(goal.needed), ..goal })]),
        &[],
    )
}

/// Seat 0 has not voted.
fn three_of_four() -> Check {
    Check::Quorum(Workload::new(1).validators_of(4, [Scheme::MlDsa44; 2]).quorum([1; 32]))
}

#[test]
fn too_little_weight() {
    let check = three_of_four();
    assert_eq!(flaw(&check, 0, |_| (), |_| ()), Ok(()));
    assert_eq!(flaw(&check, 1, |_| (), |_| ()), Err(Flaw::Unbalanced));

    // The shortfall is made up at one seat: by one that did not vote, or by one that counts twice.
    for (seat, counted) in [(0, 1), (2, 2)] {
        let after_it = |own: &mut SeatEvidence<'_>| own.needed.weight -= u128::from(own.index > seat);
        let made_up = |records: &mut Records| {
            records.set(SEAT, seat, "counted", bits_of(&[counted]));
            records.set(SEAT, seat, "weight_left", bits_of(&[3 - seat as u8]));
        };
        assert_eq!(flaw(&check, 1, after_it, made_up), Err(Flaw::Zero(SEAT)), "{seat}");
    }
}

#[test]
fn a_seat_with_another_weight_or_without_its_signatures() {
    let check = three_of_four();
    let heavier = |records: &mut Records| records.set(SEAT, 1, "weight", bits_of(&[2]));
    assert_eq!(flaw(&check, 0, |_| (), heavier), Err(Flaw::Permutation(SEAT)));
    let half = |own: &mut SeatEvidence<'_>| own.signatures.truncate(if own.index == 2 { 1 } else { 2 });
    assert_eq!(flaw(&check, 0, half, |_| ()), Err(Flaw::Unbalanced));

    let Check::Quorum(mut swapped) = check else { unreachable!() };
    swapped.votes[0].signature = swapped.votes[1].signature.clone();
    assert_eq!(Forgery::of(&[Check::Quorum(swapped)]).flaw(), Err(Flaw::Zero(ChipKind::LatticeSignature)));
}

#[test]
fn signatures_of_one_family() {
    let mut workload = Workload::new(2);
    let signers = [Scheme::SlhDsa128f, Scheme::MlDsa44, Scheme::MlDsa44].map(|scheme| workload.signer(scheme));
    let mut check = Signer::authorize(&signers, b"", b"");
    check.claim.policy.min_signatures = 2;
    let check = Check::Authorization(check);
    assert_eq!(flaw(&check, 0, |_| (), |_| ()), Ok(()));

    // Two lattice keys sign, and the hash-based one's family is taken as met though it is passed over.
    let Check::Authorization(own) = &check else { unreachable!() };
    let (backend, claim) = (Backend::detect(), check.claim().unwrap());
    let goal = goals_of(0, &claim, 0, None).unwrap().remove(0);
    let Goal::Threshold(threshold) = &goal else { unreachable!() };
    let flaw = |needed_at_seats: [(u128, u8); 3]| {
        let needs = needed_at_seats.map(|(weight, families)| Needed { weight, families });
        let seats = threshold.seats.iter().cloned().zip(threshold.entries(backend)).zip(needs).enumerate();
        let records = seats.map(|(index, ((seat, entry), needed))| {
            let signatures = Vec::from_iter((index > 0).then_some(&own.signatures[index].signature[..]));
            let evidence = SeatEvidence { index, seat, entry, needed, signatures };
            task_records(&Task { goal: goal.clone(), evidence: Evidence::Seat(evidence.into()) })
        });
        let goal = Goal::Threshold(ThresholdGoal { needed: needs[0], ..threshold.clone() });
        simulator::check(&records.fold(Records::default(), Records::joined), &posts_of(backend, &[goal]), &[])
    };
    assert_eq!(flaw([(2, 0b01), (2, 0b01), (1, 0)]), Ok(()));
    assert_eq!(flaw([(2, 0b11), (2, 0b01), (1, 0)]), Err(Flaw::Unbalanced));
    // Or the last seat ends the list, as the weight is there.
    assert_eq!(flaw([(2, 0b11), (2, 0b11), (1, 0b10)]), Err(Flaw::Unbalanced));
}

#[test]
fn a_family_that_is_met_after_the_weight() {
    let mut workload = Workload::new(3);
    let signers = [Scheme::MlDsa44, Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| workload.signer(scheme));
    let mut check = Signer::authorize(&signers, b"", b"");
    check.claim.policy.min_signatures = 2;
    assert_eq!(flaw(&Check::Authorization(check), 0, |_| (), |_| ()), Ok(()));
}

/// The weight that is left, and what the last seat counts, add up to what is needed only modulo the sum's range.
#[test]
fn a_sum_of_weights_that_wraps() {
    let wrapping = |records: &mut Records| {
        records.set(SEAT, 3, "weight_left", bits_of(&[255; 12]));
    };
    assert_eq!(flaw(&three_of_four(), 0, |_| (), wrapping), Err(Flaw::Zero(SEAT)));
}
