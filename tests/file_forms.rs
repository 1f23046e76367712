//! Files as other tools write them, and the hints that mistakes get.

mod support;

use proofhouse_bench::Workload;
use proofhouse_proto::{DESCRIPTORS, v1};
use proofhouse_verifier::{Check, Scheme};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use support::Folder;

fn protobuf_json(check: &Check) -> String {
    let descriptor = DescriptorPool::decode(DESCRIPTORS).unwrap().get_message_by_name("proofhouse.v1.Check").unwrap();
    let message = DynamicMessage::decode(descriptor, &v1::Check::from(check).encode_to_vec()[..]).unwrap();
    serde_json::to_string_pretty(&message).unwrap() + "\n"
}

#[test]
fn protobufs_json_is_read_unless_a_value_could_be_hex() {
    let (folder, mut workload) = (Folder::new(), Workload::new(1));
    let signer = workload.signer(Scheme::MlDsa44);
    let mut checks = Vec::from_iter((0..40).map(|_| workload.any(20)));
    checks.extend([
        workload.chain(0),
        Check::Signature(signer.sign(b"", b"hello")),
        Check::Transaction(workload.transaction()),
    ]);
    folder.write("checks", String::from_iter(checks.iter().map(protobuf_json)));
    assert_eq!(folder.run("check checks").ok().lines().count(), checks.len());
    folder.run("prove checks --out bundle").ok();
    folder.run("verify bundle --claims checks").ok();

    let entry = protobuf_json(&checks[41]);
    assert!(entry.contains("SCHEME_ML_DSA_44") && entry.contains("publicKey"));
    folder
        .pipe(&entry.replace("aGVsbG8=", "68656c6c6f"), "check -")
        .fails(2, "signature.claim.message could be hex or base64");
    folder.pipe(&entry.replace("aGVsbG8=", "68656c6c"), "check -").fails(2, "could be hex or base64");
    folder
        .pipe(r#"{"chain": {"claim": {"head": "0g", "value": "00", "steps": 1}}}"#, "check -")
        .fails(2, "not a hex digit");
}

#[test]
fn entries_of_one_line_are_numbered() {
    let (folder, check) = (Folder::new(), serde_json::to_string(&v1::Check::from(&Workload::new(2).chain(1))).unwrap());
    let file = format!("[{check}, 7]\n{check}");
    folder
        .pipe(&file, "check -")
        .fails(2, "line 1, entry 1: valid\nline 1, entry 2: refused: not a JSON object\nline 2: valid");
    let rows = folder.pipe(&file, "check - --json").json();
    assert_eq!((&rows[1]["line"], &rows[1]["entry"], rows[2].get("entry")), (&1.into(), &2.into(), None));
}

#[test]
fn a_key_in_pem_or_der_and_a_comment_in_terms_are_named() {
    let (folder, signer) = (Folder::new(), Workload::new(3).signer(Scheme::MlDsa44));
    let mut check = signer.sign(b"", b"");
    check.claim.public_key.splice(..0, [0x30; 22]);
    folder.write_checks("der", &[Check::Signature(check.clone())]);
    folder.run("check der").fails(1, "looks like DER, which the ledger rejects. The raw key is its last 1312 bytes");
    let text = String::from_utf8(folder.read("der")).unwrap();
    let pem = text.replace(
        &hex::encode(check.claim.public_key),
        r"-----BEGIN PUBLIC KEY-----\nMIIFMg==\n-----END PUBLIC KEY-----",
    );
    folder.pipe(&pem, "check -").fails(2, "it is PEM");

    folder.write("terms.json", "// from the payer\n{}");
    folder.write("payments", "");
    folder.run("stream audit terms.json payments").fails(2, "line 1, column 1: a comment");
}
