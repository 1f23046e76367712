//! The command line, from outside.

mod support;

use std::fs;

use proofhouse_bench::Workload;
use proofhouse_proto::v1;
use proofhouse_verifier::Check;
use serde_json::{Value, json};
use support::{Folder, Server};

fn line(check: &Check) -> String {
    serde_json::to_string(&v1::Check::from(check)).unwrap() + "\n"
}

/// Valid, invalid, valid, malformed.
fn mixed() -> String {
    let mut workload = Workload::new(1);
    [
        line(&workload.typical_jump(9)),
        line(&workload.chain(4)).replace(":4}", ":5}"),
        line(&workload.walk(7)),
        "{\"chain\":{}}".into(),
    ]
    .concat()
}

#[test]
fn the_demo_covers_its_payments() {
    let report = &Folder::new().run("demo --json").json()[0];
    assert!(report["payments"].as_u64().unwrap() > 40 << 20 && report["security_bits"] == 128, "{report}");
    assert_eq!(report["chunk_rejections"], 1);
}

#[test]
fn check_and_prove_agree_here_and_on_a_server() {
    let (folder, server) = (Folder::new(), Server::start(&[]));
    folder.write("checks", mixed());
    for place in [String::new(), format!(" --server {}", server.address)] {
        let checked = folder.pipe(&mixed(), &format!("check - --json{place}"));
        let outcomes: Vec<_> = checked.json().iter().map(|row| format!("{} {}", row["line"], row["outcome"])).collect();
        assert_eq!(
            (checked.status, outcomes.join(" ").replace('"', "")),
            (2, "1 valid 2 invalid 3 valid 4 refused".into())
        );

        let proved = folder.run(&format!("prove checks --out bundle --json{place}")).json();
        assert_eq!([&proved[0]["line"], &proved[1]["line"], &proved[2]["proved"]], [2, 4, 2]);
        assert_eq!(folder.run("verify bundle").ok().matches("settlement: stream").count(), 2);
        let covered: Vec<_> = folder
            .run("verify bundle --claims checks --json")
            .json()
            .iter()
            .map(|row| row["outcome"].clone())
            .collect();
        assert_eq!(covered, ["covered", "unproved", "covered", "refused"]);
    }
}

#[test]
fn a_dual_signature_is_proved_and_a_larger_key_gets_a_verdict_alone() {
    let (folder, mut workload) = (Folder::new(), Workload::new(2));
    let dual = line(&workload.dual_signature());
    folder.pipe(&dual, "prove - --out bundle").ok();
    assert!(folder.pipe("", "verify bundle").ok().contains("authorization: 2 of 2 keys"));
    assert_eq!(folder.pipe(&dual, "verify bundle --claims -").ok(), "line 1: covered\n");

    let (folder, signer) = (Folder::new(), workload.signer(proofhouse_verifier::Scheme::MlDsa65));
    let check = line(&workload.signature(&signer));
    assert_eq!(folder.pipe(&check, "check -").ok(), "line 1: valid\n");
    folder.pipe(&check, "prove - --out bundle").fails(2, "cannot be proved");
    // A forgery is invalid, whether or not its kind can be proved.
    let mut forged = signer.sign(b"", b"one");
    forged.claim.message = b"two".into();
    folder
        .pipe(&line(&proofhouse_verifier::Check::Signature(forged)), "prove - --out bundle")
        .fails(1, "does not verify");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 0);
}

#[test]
fn a_check_with_false_evidence_is_not_covered_by_a_proof_of_its_claim() {
    let (folder, mut workload) = (Folder::new(), Workload::new(4));
    let checks = [
        (workload.dual_signature(), "/authorization/signatures/1/signature"),
        (workload.storage(9, 2, 100), "/storage/leaves/1/data"),
        (workload.typical_jump(9), "/settlement/path/0"),
        (workload.inclusion(9, 9), "/inclusion/path/0"),
    ];
    folder.pipe(&String::from_iter(checks.iter().map(|(check, _)| line(check))), "prove - --out bundle").ok();
    for (check, evidence) in &checks {
        let good = serde_json::to_value(v1::Check::from(check)).unwrap();
        let claim = serde_json::to_string(&v1::Claim::from(&check.claim().unwrap())).unwrap();
        let mut forged = good.clone();
        let bytes = forged.pointer_mut(evidence).unwrap();
        *bytes = "0".repeat(bytes.as_str().unwrap().len()).into();
        let ran = folder.pipe(&format!("{good}\n{forged}\n{claim}"), "verify bundle --claims - --json");
        let outcomes = Vec::from_iter(ran.json().into_iter().map(|row| row["outcome"].clone()));
        assert!(ran.status == 1 && outcomes == ["covered", "invalid", "covered"], "{ran:?}");
    }
    let short_hash = line(&checks[3].0).replace("\"path\":[", "\"path\":[\"00\",");
    folder.pipe(&short_hash, "verify bundle --claims -").fails(2, "refused: path[0] has 1 bytes");
}

/// The ledger has a `chain_id` too, and under that no signature verifies.
#[test]
fn a_signing_context_is_said_to_hold_the_configurations_digest() {
    for text in [
        include_str!("../docs/rules.md"),
        include_str!("../proto/proofhouse/v1/checks.proto"),
        include_str!("../ledger/src/rules/authorization.rs"),
        include_str!("../ledger/src/rules/batch.rs"),
    ] {
        let first = text.lines().find(|line| line.contains("sion/tx/v1/")).unwrap();
        assert!(first.contains("configuration") && !text.contains("chain's id"), "{first}");
    }
}

#[test]
fn a_damaged_bundle_is_invalid_and_a_newer_one_refused() {
    let folder = Folder::new();
    folder.pipe(&line(&Workload::new(3).chain(1)), "prove - --out bundle").ok();
    let mut bundle: v1::Bundle = prost::Message::decode(&folder.read("bundle")[..]).unwrap();
    for (byte, status, text) in [(99, 1, "invalid"), (0, 2, "format version 3")] {
        bundle.proof[byte] ^= 1;
        folder.write("bundle", prost::Message::encode_to_vec(&bundle));
        folder.run("verify bundle").fails(status, text);
    }
    folder.write("bundle", &folder.read("bundle")[..500]);
    folder.run("verify bundle").fails(2, "not a bundle");
}

#[test]
fn mistakes_get_a_message_and_lose_nothing() {
    let folder = Folder::new();
    folder.write("checks", mixed());
    for (command, text) in [
        ("check missing", "cannot read missing"),
        ("check -", "has no checks"),
        ("check checks --devices cuda:99", "no device cuda:99"),
        ("check checks --max-check-hashes 8", "max-check-hashes is 8"),
        ("check checks --server 127.0.0.1:1", "cannot reach"),
        ("prove checks --out checks", "not overwritten"),
        ("prove checks --out no/bundle", "cannot write no/bundle"),
        ("prove checks --out bundle --max-proving-bytes 1MiB", "memory"),
        ("prove checks --out bundle --max-job-hashes 9", "max-job-hashes"),
        ("serve --listen 0.0.0.0:0", "not a loopback address"),
        ("serve --listen 7420", "HOST:PORT"),
    ] {
        folder.run(command).fails(2, text);
    }
    assert_eq!((folder.read("checks"), fs::read_dir(&folder.0).unwrap().count()), (mixed().into_bytes(), 1));
    assert!(!folder.pipe("{\"chain\":{\"\\u001b[2J\":1}}", "check -").out.contains('\u{1b}'));
}

#[test]
fn a_stream_goes_from_seed_to_settlement() {
    let folder = Folder::new();
    let terms = folder.run("stream build --length 5000 --spacing 64 --out stream").ok();
    assert_eq!(folder.run("stream terms stream").ok(), terms);
    folder.write("terms", terms);
    let payments = folder.run("stream reveal stream 4999 1 64 700").ok();
    assert_eq!(
        folder.pipe(&payments, "stream audit terms - --json").json(),
        [json!({ "payments": 4, "valid": 4, "units_owed": 4999 })]
    );

    let settle = format!("stream settle terms - --stream-id {} --unit 2 --escrow 9998", "ab".repeat(32));
    folder.pipe(&folder.pipe(&payments, &settle).ok(), "check -").ok();
    folder.run("stream reveal stream 5001").fails(2, "past the stream's length");
}

#[test]
fn an_audit_names_each_bad_payment_and_trusts_the_rest() {
    let folder = Folder::new();
    folder.write("terms", folder.run("stream build --length 100 --spacing 10 --out stream").ok());
    let mut payments = folder.run("stream reveal stream 10 20 30 40 50").json();
    payments[1]["position"] = 21.into();
    payments[3]["path"][0] = "00".repeat(32).into();
    payments[4]["position"] = 101.into();
    let audit = folder.pipe(&format!("{:#}", Value::from(payments)), "stream audit terms - --json");
    let rows = audit.json();
    assert_eq!((audit.status, &rows[3]), (1, &json!({ "payments": 5, "valid": 2, "units_owed": 30 })));
    for (row, reason) in rows.iter().zip(["not the stream's element", "checkpoint root", "outside"]) {
        assert!(row["reason"].as_str().unwrap().contains(reason), "{row}");
    }
}

#[test]
fn a_seed_stays_secret_and_is_never_overwritten() {
    let folder = Folder::new();
    let terms = folder.run("stream build --length 9 --out stream").ok();
    let (stream, seed) = (folder.read("stream"), seed_of(&folder, "stream"));
    assert!(!terms.contains(&seed));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(folder.0.path().join("stream")).unwrap()) & 0o777,
        0o600
    );

    folder.run("stream build --length 9 --out stream").fails(2, "never overwritten");
    folder.pipe(&mixed(), "prove - --out stream").fails(2, "not overwritten");
    assert_eq!(folder.read("stream"), stream);
    let slips = [
        folder.run(&format!("stream build --length 9 --seed-file {seed} --out other")),
        folder.run(&format!("stream recover stream --seed-file {seed} --out other")),
        folder.pipe(&seed[2..], "stream recover stream --seed-file - --out other"),
    ];
    assert!(slips.iter().all(|ran| ran.status == 2 && !ran.err.contains(&seed[..16])), "{slips:?}");
}

fn seed_of(folder: &Folder, stream: &str) -> String {
    serde_json::from_slice::<Value>(&folder.read(stream)).unwrap()["seed"].as_str().unwrap().into()
}

#[test]
fn a_seed_makes_no_second_stream_and_recovers_its_own() {
    let folder = Folder::new();
    let terms = folder.run("stream build --length 2000 --spacing 100 --out stream").ok();
    let other = folder.run("stream build --length 2000 --spacing 100 --out other").ok();
    assert_ne!(terms, other);
    folder.write("seed", format!("\u{feff}0x{}\r\n", seed_of(&folder, "stream").to_uppercase()));
    folder.run("stream build --length 1000 --seed-file seed --out second").fails(2, "stream recover");
    for wrong in [other, terms.replace(":2000,", ":1000,"), terms.replace(":100,", ":200,")] {
        folder.pipe(&wrong, "stream recover - --seed-file seed --out second").fails(2, "does not make the stream");
    }
    assert!(!folder.0.path().join("second").exists());

    assert_eq!(folder.pipe(&terms, "stream recover - --seed-file seed --out recovered").ok(), terms);
    assert_eq!(folder.read("recovered"), folder.read("stream"));
    folder.pipe(&terms, "stream recover - --seed-file seed --out other").fails(2, "never overwritten");
}

#[test]
fn damage_to_a_stream_file_is_an_error_that_names_it() {
    let folder = Folder::new();
    folder.run("stream build --length 9 --spacing 4 --out whole").ok();
    folder.write("payments", folder.run("stream reveal whole 3").ok());
    let whole: Value = serde_json::from_slice(&folder.read("whole")).unwrap();
    let zeros = || json!("00".repeat(32));
    let hashes = ["/checksum", "/anchor", "/checkpoints", "/seed", "/elements/1"].map(|field| vec![(field, zeros())]);
    let others = [
        vec![("/version", json!(1))],
        vec![("/checksum", Value::Null)],
        // The seed is still one step above the top checkpoint.
        vec![("/length", json!(11)), ("/spacing", json!(5))],
    ];
    for changes in hashes.into_iter().chain(others) {
        let mut damaged = whole.clone();
        changes.into_iter().for_each(|(field, value)| *damaged.pointer_mut(field).unwrap() = value);
        folder.write("damaged", damaged.to_string());
        for command in ["stream terms damaged", "stream reveal damaged 3", "stream audit damaged payments"] {
            folder.run(command).fails(2, "cannot use damaged as a stream file: it is damaged");
        }
    }
    let newer = whole.to_string().replace("\"version\":2", "\"version\":3");
    folder.pipe(&newer, "stream terms -").fails(2, "format version 3");
    let released = include_str!("stored/version-1.stream").replace(&"11".repeat(32), &"00".repeat(32));
    folder.pipe(&released, "stream terms -").fails(2, "damaged");
}

#[test]
fn doctor_tests_every_backend() {
    let report = &Folder::new().run("doctor --json").json()[0];
    assert!(report["backends"].as_array().unwrap().iter().all(|backend| backend["agrees"] == true), "{report}");
    assert_eq!(report["backends"].as_array().unwrap().last().unwrap()["name"], report["backend"]);
}

/// What users have stored must open in every later release.
#[test]
fn a_version_1_stream_file_still_pays() {
    let folder = Folder::new();
    folder.write("stream", include_str!("stored/version-1.stream"));
    let payments = folder.run("stream reveal stream 1 5 9").ok();
    assert!(payments.contains(&"11".repeat(32)));
    assert!(folder.pipe(&payments, "stream audit stream -").ok().starts_with("3 of 3"));
}
