//! Bundles, stream files and deal indexes that releases made. They must open whole in every later release, so none of
//! them is ever made anew.

mod support;

use std::ops::ControlFlow;
use std::path::Path;

use proofhouse_bench::PlainVerdict;
use proofhouse_offchain::deal::{SavedIndex, hash_file};
use proofhouse_proto::v1;
use proofhouse_verifier::hash::sha3_256;
use proofhouse_verifier::{Backend, Check, Verdict};
use serde_json::Value;
use support::Folder;

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)).unwrap()
}

/// Stands for what version 0.1.0 printed.
fn fingerprint(printed: &str) -> String {
    hex::encode(&sha3_256(printed.as_bytes())[..8])
}

#[test]
fn bundles_verify_with_all_their_claims() {
    let folder = Folder::new();
    for (name, kinds, expected) in
        [("format-1-every-kind.bundle", 10, "3ccbdc6b622d8ea3"), ("format-1-segments.bundle", 3, "fe6702ff60d2118d")]
    {
        folder.write("bundle", stored(name));
        let claims = folder.run("verify bundle --json").json().remove(0)["claims"].take();
        assert_eq!(fingerprint(&claims.to_string()), expected);
        assert_eq!(
            Check::KINDS.iter().filter(|kind| claims.to_string().contains(&format!("\"{kind}\":{{"))).count(),
            kinds
        );
        let covered = folder.pipe(&claims.to_string(), "verify bundle --claims -").ok();
        assert_eq!(covered.matches(": covered").count(), claims.as_array().unwrap().len());
    }
    let from_a_feed = v1::Bundle::from_bytes(&stored("format-1-every-kind.bundle")).unwrap();
    assert_eq!((&*from_a_feed.feed, from_a_feed.sequence), ("shard-0", 1));
}

#[test]
fn bundles_of_format_2_verify_and_cover_every_kind() {
    let (folder, vectors) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("protocol/vectors"));
    for (name, expected) in
        [("every-kind", "b7a642b87b0dd01b"), ("lone", "28d208d33ae91582"), ("sealed", "1802da4cb558f64b")]
    {
        let bundle = std::fs::read(vectors.join(name).with_extension("bundle")).unwrap();
        assert_eq!(hex::encode(&sha3_256(&bundle)[..8]), expected);
        folder.write(name, bundle);
        folder.run(&format!("verify {name}")).ok();
    }
    let claims = folder.run("verify every-kind --json").ok();
    assert!(Check::KINDS.iter().all(|kind| claims.contains(&format!("\"{kind}\":{{"))));
}

#[test]
fn stream_files_pay_as_they_did_and_are_recovered_from_their_seeds() {
    for (name, expected) in [
        ("version-1-checkpoints.stream", "f7d2cbf9cf77c28c"),
        ("version-1-no-checkpoints.stream", "638bc83238356b2d"),
        ("version-2.stream", "f7d2cbf9cf77c28c"),
    ] {
        let (folder, file) = (Folder::new(), stored(name));
        folder.write("released", &file);
        folder.write("terms", folder.run("stream terms released").ok());
        let seed = serde_json::from_slice::<Value>(&file).unwrap()["seed"].take();
        folder.pipe(seed.as_str().unwrap(), "stream recover terms --seed-file - --out recovered").ok();
        let positions = Vec::from_iter((1..=100).map(|position: u32| position.to_string())).join(" ");
        for stream in ["released", "recovered"] {
            let payments = folder.run(&format!("stream reveal {stream} {positions}")).ok();
            assert_eq!(fingerprint(&payments), expected);
            assert!(folder.pipe(&payments, &format!("stream audit {stream} -")).ok().starts_with("100 of 100"));
        }
        assert_eq!(folder.read("released"), file);
    }
}

#[test]
fn a_deal_index_answers_for_every_leaf() {
    let (folder, backend, id) = (Folder::new(), Backend::detect(), "a1".repeat(32));
    folder.write(&format!("{id}.deal"), stored("version-1-100-leaves.deal"));
    let listed = folder.run("store list --store . --json").json().remove(0);
    assert!(listed["deal_id"] == id && listed["file"] == "/srv/deals/example" && listed["size"] == 100, "{listed}");

    folder.write("example", Vec::from_iter((0..409_000).map(|at| (at % 251) as u8)));
    let mut saved = SavedIndex::open(&folder.0.path().join(format!("{id}.deal"))).unwrap();
    saved.deal.path = folder.0.path().join("example");
    assert!(
        saved.agrees_with(&hash_file(&backend, &saved.deal.path, &|_| ControlFlow::Continue(())).unwrap()).unwrap()
    );
    let mut asked = [false; 100];
    for claim in (0..60).map(|round| saved.deal.claim([1; 32], round, 16)) {
        claim.challenged().unwrap().for_each(|leaf| asked[leaf as usize] = true);
        assert_eq!(Check::Storage(saved.answer(backend, claim).unwrap()).judge_plainly(), Verdict::Valid);
    }
    assert_eq!(asked, [true; 100]);
}
