//! `proofhouse stream settle`, from outside.

mod support;

use serde_json::Value;
use support::{Folder, Ran};

/// A payee with the terms of a stream, whose payer's file is at hand to reveal from.
struct Payee(Folder);

impl Payee {
    fn of(length: u64, spacing: u64) -> Self {
        let folder = Folder::new();
        folder.write(
            "terms",
            folder.run(&format!("stream build --length {length} --spacing {spacing} --out stream")).ok(),
        );
        Self(folder)
    }

    fn receives(&self, positions: &str) -> Vec<Value> {
        self.0.run(&format!("stream reveal stream {positions}")).json()
    }

    /// The position settled, whether by a jump, and the run. The ledger must accept it, on the stream's true head.
    fn settles(&self, payments: &[Value], options: &str) -> (u64, bool, Ran) {
        let payments = String::from_iter(payments.iter().map(|payment| format!("{payment}\n")));
        let ran = self
            .0
            .pipe(&payments, &format!("stream settle terms - --stream-id {} --unit 2 {options}", "ab".repeat(32)));
        assert_eq!(self.0.pipe(&ran.out, "check -").out, "line 1: valid\n", "{ran:?}");
        let claim = ran.json()[0]["settlement"]["claim"].clone();
        if claim["stream"]["position"] != 0 {
            assert_eq!(claim["stream"]["head"], self.receives(&claim["stream"]["position"].to_string())[0]["value"]);
        }
        (claim["position"].as_u64().unwrap(), claim.get("checkpoint").is_some(), ran)
    }
}

fn falsify(hash: &mut Value) {
    *hash = "00".repeat(32).into();
}

#[test]
fn all_that_is_owed_is_settled_by_the_way_of_fewer_hashes() {
    let payee = Payee::of(5000, 64);
    let payments = payee.receives("4999 1 64 700");
    for (options, jumps) in
        [("--escrow 9998", true), ("--escrow 10 --settled 4994", false), ("--escrow 9000 --settled 499", true)]
    {
        let (position, jumped, ran) = payee.settles(&payments, options);
        assert_eq!((position, jumped, ran.status, &*ran.err), (4999, jumps, 0, ""));
    }
}

#[test]
fn a_false_or_unreadable_payment_costs_only_itself() {
    for spacing in [0, 64] {
        let payee = Payee::of(5000, spacing);
        let mut payments = payee.receives("700 4999 3000 10");
        falsify(&mut payments[1]["value"]);
        let (position, _, ran) = payee.settles(&payments, "--escrow 10000 --settled 5");
        assert_eq!(position, 3000);
        ran.fails(1, "line 2 is left out as invalid: the value is not the stream's element");

        payments[1]["value"] = "no hex".into();
        payments[3]["position"] = 5001.into();
        let (position, _, ran) = payee.settles(&payments, "--escrow 10000");
        assert!(position == 3000 && ran.err.contains("line 4 is left out as invalid"), "{ran:?}");
        ran.fails(2, "line 2 is left out as refused");
    }
}

#[test]
fn a_short_escrow_is_emptied() {
    let payee = Payee::of(200_000, 1000);
    let payments = payee.receives("10 180500");
    // At the payment's own checkpoint, at one whose path was never received, and within a short walk.
    for (escrow, settled, most) in [(360_201, 0, 180_100), (200_001, 50_500, 150_500), (7, 90_500, 90_503)] {
        let (position, _, ran) = payee.settles(&payments, &format!("--escrow {escrow} --settled {settled}"));
        assert_eq!(position, most);
        ran.fails(1, &format!("positions {} to 180500 are left: the escrow", most + 1));
    }
    let settle = format!("stream settle terms - --stream-id {} --unit 2 --escrow 1", "ab".repeat(32));
    let ran = payee.0.pipe(&payments[0].to_string(), &settle);
    assert_eq!(ran.out, "");
    ran.fails(1, "nothing that the ledger would pay");
}

#[test]
fn a_true_payment_with_a_false_path_is_settled_as_far_as_another_path_or_a_walk_reaches() {
    let payee = Payee::of(200_000, 1000);
    let mut payments = payee.receives("96000 150500");
    falsify(&mut payments[1]["path"][0]);
    // The path of checkpoint 96 has all that lies past the first 128.
    let (position, _, ran) = payee.settles(&payments, "--escrow 400000");
    assert_eq!(position, 127_999);
    ran.fails(1, "positions 128000 to 150500 are left");
    let (position, jumped, ran) = payee.settles(&payments, "--escrow 400000 --settled 127999");
    assert_eq!((position, jumped, ran.status), (150_500, false, 0));
}

#[test]
fn a_stream_with_no_checkpoints_is_settled_a_walk_at_a_time() {
    let payee = Payee::of(70_000, 0);
    let payments = payee.receives("70000");
    let (position, _, ran) = payee.settles(&payments, "--escrow 140000");
    assert_eq!(position, 65_536);
    ran.fails(1, "--settled 65536");
    assert_eq!(payee.settles(&payments, "--escrow 8928 --settled 65536").0, 70_000);
}

#[test]
fn a_jump_is_settled_however_far_the_stream_has_been() {
    let payee = Payee::of(5000, 64);
    let (position, _, ran) =
        payee.settles(&payee.receives("4999"), "--escrow 9000 --settled 4000 --max-check-hashes 100");
    assert_eq!((position, ran.status), (4999, 0));
}
