//! `proofhouse store`, from outside.

mod support;

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use support::{Folder, Process, Server, unless_missing};

const ROUND: &str =
    "--beacon 0x0707070707070707070707070707070707070707070707070707070707070707 --round 3 --challenges 4";

fn data(seed: u8, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|at| (at % 251) as u8 ^ seed).collect()
}

/// The files `data/0` to `data/4`, and their rows in a store that has no ledger ids yet.
fn new_provider() -> (Folder, Vec<Value>) {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("data")).unwrap();
    for (seed, bytes) in (0..).zip([0, 100, 4096, 70_000, 300_000]) {
        folder.write(&format!("data/{seed}"), data(seed, bytes));
    }
    let added = folder.run("store add data --json");
    assert_eq!(added.status, 0, "{added:?}");
    (folder, added.json())
}

fn id(number: u8) -> String {
    hex::encode([number; 32])
}

/// The same, with each file under the [`id`] of its number.
fn provider() -> (Folder, Vec<Value>) {
    let (folder, _) = new_provider();
    let add = |number| folder.run(&format!("store add data/{number} --id {} --json", id(number))).json().remove(0);
    let deals = (0..5).map(add).collect();
    (folder, deals)
}

/// The rows of `store list` without their state, which must be "unchanged".
fn listed(folder: &Folder) -> Vec<Value> {
    let mut rows = folder.run("store list --json").json();
    rows.iter_mut().for_each(|row| assert_eq!(row.as_object_mut().unwrap().remove("state").unwrap(), "unchanged"));
    rows
}

fn path(folder: &Folder, name: &str) -> PathBuf {
    folder.0.path().join(name)
}

#[test]
fn files_become_deals_whose_round_is_answered_and_proved_here_or_on_a_server() {
    let ((folder, deals), server) = (provider(), Server::start(&[]));
    assert_eq!(Vec::from_iter(deals.iter().map(|deal| &deal["size"])), [1, 1, 1, 18, 74]);
    // The store is no part of a folder that holds it, and adding again changes nothing.
    assert_eq!(folder.run("store add . --json").json(), deals);
    assert_eq!(listed(&folder), deals);

    folder.write("answers", folder.run(&format!("store answer {ROUND}")).out);
    assert_eq!(folder.run("check answers").out.matches(": valid").count(), 5);
    for place in [String::new(), format!(" --server {}", server.address)] {
        let proved = folder.run(&format!("store prove {ROUND} --out bundle --deadline 10min{place}"));
        assert!(proved.status == 0 && proved.out.contains("5 of 5 deals"), "{proved:?}");
        assert_eq!(folder.run("verify bundle --claims answers").out.matches(": covered").count(), 5);

        let late = folder.run(&format!("store prove {ROUND} --out late --deadline 2020-01-01T00:00:00Z{place}"));
        assert!(
            late.status == 2 && late.err.contains("deadline passed") && !path(&folder, "late").exists(),
            "{late:?}"
        );
    }

    for file in ["data/0", "data/3"] {
        folder.run(&format!("store prove {ROUND} --out {file}")).fails(2, "not overwritten");
    }
    assert_eq!(folder.run("store remove data/1 nothing").status, 2);
    assert_eq!(folder.run(&format!("store remove data/1 {}", deals[2]["deal_id"].as_str().unwrap())).status, 0);
    assert_eq!(listed(&folder), [0, 3, 4].map(|deal| deals[deal].clone()));
    assert_eq!([folder.read("data/1"), folder.read("data/3")], [data(1, 100), data(3, 70_000)]);
}

#[test]
fn a_file_that_gets_its_id_is_still_one_deal_and_one_that_changes_is_two() {
    let ((folder, mut deals), id) = (new_provider(), "a1".repeat(32));
    folder.run(&format!("store add data/3 --id {id}")).ok();
    deals[3]["deal_id"] = json!(id);
    assert_eq!([folder.run("store add data --json").json(), listed(&folder)], [deals.clone(), deals]);

    folder.write("data/3", data(9, 70_000));
    assert!(folder.run("store add data/3").err.contains(&format!("changed since deal {id}")));
    folder.run("store scrub data/3").fails(1, &format!("(deal {id})"));
}

#[test]
fn a_deal_with_no_ledger_id_is_refused_a_round() {
    let (folder, _) = new_provider();
    folder.write("due", folder.run("store list --json").ok());
    for command in ["answer", "answer --deals due", "prove --out bundle", "prove --out bundle --deals due"] {
        let ran = folder.run(&format!("store {command} {ROUND}"));
        assert_eq!((ran.status, ran.err.matches("no ledger id").count()), (2, 5), "{ran:?}");
        assert!(!ran.out.contains("claim") && !path(&folder, "bundle").exists());
    }

    // One that has its id does not lose its round to them.
    folder.run(&format!("store add data/3 --id {}", id(3))).ok();
    folder.write("due", folder.run("store list --json").ok());
    folder.run(&format!("store prove {ROUND} --out bundle --deals due")).fails(2, "1 of 5 deals");
    assert!(folder.run("verify bundle").ok().contains(&id(3)));
}

#[test]
fn removing_a_file_that_changed_and_was_added_again_keeps_its_good_deal() {
    let (folder, _) = provider();
    let ids = || {
        let deals = folder.run("store list --json").json().into_iter();
        let of_file = deals.filter(|deal| deal["file"].as_str().unwrap().ends_with("data/3"));
        Vec::from_iter(of_file.map(|deal| deal["deal_id"].as_str().unwrap().to_owned()))
    };
    let add_anew = |number: u8, modified: u64| {
        folder.write("data/3", data(number, 70_000));
        let file = File::options().write(true).open(path(&folder, "data/3")).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(modified)).unwrap();
        folder.run(&format!("store add data/3 --id {}", id(number))).ok();
    };
    add_anew(7, 1000);
    assert!(folder.run("store remove data/3").ok().contains("kept"));
    assert_eq!(ids(), [id(7)]);

    // With the same length and time, only reading the file could tell.
    add_anew(8, 1000);
    folder.run("store remove data/3").fails(2, &format!("{}, {}", id(7), id(8)));
    assert_eq!(ids(), [id(7), id(8)]);

    add_anew(9, 2000);
    folder.run(&format!("store remove data/3 {}", id(9))).ok();
    assert!(ids().is_empty());
}

#[test]
fn a_copy_does_not_take_the_deal_of_its_original() {
    let (folder, deals) = new_provider();
    folder.write("copy", data(3, 70_000));
    assert_eq!(folder.run("store add copy --json").json()[0]["root"], deals[3]["root"]);
    fs::remove_file(path(&folder, "copy")).unwrap();
    assert_eq!(listed(&folder), deals);
}

/// While another process holds a lease on a file, Linux makes opening it wait, by default for 45 seconds.
#[cfg(target_os = "linux")]
#[test]
fn a_file_that_hangs_fails_its_own_deal_in_time() {
    const HOLD: &str = "import fcntl, os, signal, sys
signal.signal(signal.SIGIO, signal.SIG_IGN)
for name in sys.argv[1:]:
    fcntl.fcntl(os.open(name, os.O_RDWR), fcntl.F_SETLEASE, fcntl.F_WRLCK)
print(flush=True)
signal.pause()";
    let ((folder, _), mut holder) = (provider(), Command::new("python3"));
    holder.args(["-c", HOLD, "data/0", "data/1", "data/3"]).current_dir(&folder.0).stdout(Stdio::piped());
    let Some(mut holder) = unless_missing("python3", holder.spawn()).map(Process) else { return };
    holder.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    // There are more such files than threads.
    let proved = folder.run(&format!("store prove {ROUND} --out bundle --deadline 10s --threads 1"));
    assert!(proved.status == 1 && proved.out.contains("2 of 5 deals"), "{proved:?}");
    for file in ["data/0", "data/1", "data/3"] {
        assert!(proved.err.lines().any(|line| line.contains(file) && line.contains("did not respond")), "{proved:?}");
    }
    folder.run("verify bundle").ok();

    let start = Instant::now();
    folder.write("new", data(9, 100));
    folder.run("store add new").ok();
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn damage_to_an_index_is_an_error_that_names_it() {
    let (folder, _) = provider();
    let index = format!("proofhouse-store/{}.deal", id(2));
    let whole = folder.read(&index);
    // In the header, and in the one leaf's hash.
    for at in [60, whole.len() - 1] {
        folder.write(&index, [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat());
        let answered = folder.run(&format!("store answer {ROUND}"));
        assert_eq!(answered.out.lines().count(), 4);
        answered.fails(1, &format!("{index} is damaged"));
    }
}

#[test]
fn a_missing_changed_or_truncated_file_fails_its_own_deal() {
    let (folder, _) = provider();
    fs::remove_file(path(&folder, "data/1")).unwrap();
    folder.write("data/3", data(3, 69_999));
    let mut changed = data(4, 300_000);
    changed[200_000] ^= 1;
    folder.write("data/4", changed);
    // One that is only copied anew is read whole, once.
    folder.write("data/2", data(2, 4096));

    for first in [true, false] {
        let proved = folder.run(&format!("store prove {ROUND} --out bundle --json"));
        let summary = &proved.json()[0];
        assert_eq!((proved.status, &summary["proved"], &summary["deals"]), (1, &json!(2), &json!(5)), "{proved:?}");
        let causes = [("data/1", "cannot be read"), ("data/3", "has 69999 bytes"), ("data/4", "from byte 196608")];
        for (file, cause) in causes {
            assert!(proved.err.lines().any(|line| line.contains(file) && line.contains(cause)), "{proved:?}");
        }
        assert_eq!(proved.err.contains("data/2"), first);
    }
    assert_eq!(folder.run("verify bundle").status, 0);
}

#[test]
fn a_touched_file_does_not_use_up_the_deadline() {
    let folder = Folder::new();
    let file = File::create(path(&folder, "large")).unwrap();
    file.set_len(1 << 20).unwrap();
    folder.run(&format!("store add large --id {}", id(1))).ok();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    folder.run(&format!("store prove {ROUND} --out bundle --deadline 0s")).fails(2, "no time to read all of it");
}

#[test]
fn a_deal_follows_its_file_when_that_is_moved_and_is_named_by_where_it_really_is() {
    let (folder, id) = (Folder::new(), "ab".repeat(32));
    for name in ["old", "work"] {
        fs::create_dir(path(&folder, name)).unwrap();
    }
    folder.write("old/file", data(1, 9000));
    folder.run(&format!("store add work/../old/file --id {id}")).ok();
    folder.run("store remove work").fails(2, "no deal");

    fs::rename(path(&folder, "old"), path(&folder, "new")).unwrap();
    folder.run("store scrub old").fails(1, "cannot be read");
    assert_eq!(folder.run("store add new --json").json()[0]["deal_id"], json!(id));
    assert_eq!(folder.run(&format!("store answer {ROUND}")).ok().lines().count(), 1);
}

#[test]
fn scrub_finds_corruption_and_repairs_an_index() {
    let (folder, deals) = provider();
    let (file, mut rotten) = (path(&folder, "data/4"), data(4, 300_000));
    let modified = file.metadata().unwrap().modified().unwrap();
    rotten[5000] ^= 1;
    folder.write("data/4", rotten);
    File::options().write(true).open(file).unwrap().set_modified(modified).unwrap();
    let index = format!("proofhouse-store/{}.deal", deals[3]["deal_id"].as_str().unwrap());
    let whole = folder.read(&index);
    folder.write(&index, &whole[..whole.len() - 40]);

    let scrubbed = folder.run("store scrub --json");
    let outcomes = Vec::from_iter(scrubbed.json().into_iter().map(|row| row["outcome"].clone()));
    assert_eq!(outcomes, ["sound", "sound", "sound", "sound", "failed"]);
    assert!(scrubbed.status == 1 && scrubbed.out.contains("from byte 4096"), "{scrubbed:?}");
    assert!(scrubbed.out.contains(&format!("{index} was damaged, and has been repaired")), "{scrubbed:?}");
    assert_eq!(folder.read(&index), whole);
}

#[test]
fn a_deals_file_gives_each_deal_its_own_terms() {
    let (folder, deals) = provider();
    let [named, other, beacon] = ["aa", "bb", "cc"].map(|byte| byte.repeat(32));
    assert_eq!(folder.run(&format!("store add data/3 --id {named}")).status, 0);
    assert!(folder.run(&format!("store add data/4 --id {named}")).err.contains("remove that deal first"));
    let entries = [
        json!({ "deal_id": named, "round": "9" }),
        json!({ "deal_id": other, "root": deals[4]["root"], "size": 74, "beacon": beacon, "challenges": 16 }),
        json!({ "deal_id": other }),
        json!({ "deal_id": named, "challenges": 17 }),
        json!({ "deal_id": named, "rounds": 1 }),
    ];
    folder.write("deals", format!("\u{feff}{}", entries.map(|entry| entry.to_string()).join("\r\n")));
    let answered = folder.run(&format!("store answer {ROUND} --deals deals"));
    let claims = Vec::from_iter(answered.json().into_iter().map(|row| row["storage"]["claim"].clone()));
    let terms = |claim: &Value| json!([claim["deal_id"], claim["root"], claim["round"], claim["challenges"]]);
    assert_eq!(
        Vec::from_iter(claims.iter().map(terms)),
        [json!([named, deals[3]["root"], 9, 4]), json!([other, deals[4]["root"], 3, 16])]
    );
    assert_eq!((answered.status, &claims[1]["beacon"]), (2, &json!(beacon)));
    assert!(
        ["no deal of this id", "1 to 16", "line 5"].iter().all(|cause| answered.err.contains(cause)),
        "{answered:?}"
    );
    assert_eq!(folder.pipe(&answered.out, "check -").status, 0);
}

/// Saved indexes must keep opening: a change here needs a new format version.
#[test]
fn a_version_1_index_opens() {
    let (folder, id) = (Folder::new(), "11".repeat(32));
    fs::create_dir(path(&folder, "proofhouse-store")).unwrap();
    let stored = include_bytes!("stored/version-1.deal");
    folder.write(&format!("proofhouse-store/{id}.deal"), stored);
    let listed = folder.run("store list --json").json().remove(0);
    assert_eq!((&listed["file"], &listed["bytes"]), (&json!("/srv/deals/example"), &json!(70_000)));

    folder.write("example", data(3, 70_000));
    assert_eq!(folder.run(&format!("store add example --id {id} --json")).json()[0]["root"], listed["root"]);
    assert!(folder.read(&format!("proofhouse-store/{id}.deal")).ends_with(&stored[stored.len() - 20 * 32..]));
}

#[test]
fn one_claims_file_serves_proving_and_verifying() {
    let (folder, _) = provider();
    folder.write("claims", folder.run(&format!("store claims {ROUND}")).ok());
    folder.run("store prove --deals claims --out bundle").ok();
    assert_eq!(folder.run("verify bundle --claims claims").ok().matches("covered").count(), 5);
    fs::remove_file(path(&folder, "data/3")).unwrap();
    assert_eq!(folder.run("store prove --deals claims --out bundle --json").json()[0]["failed"][0]["deal_id"], id(3));
}

#[test]
fn the_list_shows_what_is_missing_and_a_moved_folder_is_not_read() {
    let (folder, _) = provider();
    let states = || Vec::from_iter(folder.run("store list --json").json().iter().map(|deal| deal["state"].clone()));
    fs::rename(path(&folder, "data"), path(&folder, "moved")).unwrap();
    assert!(states() == ["missing"; 5] && folder.run("store list").ok().contains(", missing: "));

    // Only reading it could show this change.
    let time = path(&folder, "moved/4").metadata().unwrap().modified().unwrap();
    folder.write("moved/4", data(9, 300_000));
    File::options().write(true).open(path(&folder, "moved/4")).unwrap().set_modified(time).unwrap();
    fs::remove_file(path(&folder, "moved/0")).unwrap();
    folder.run("store move data moved").fails(1, "moved/4: moved");
    folder.write("moved/1", [1]);
    File::options().write(true).open(path(&folder, "moved/2")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(states(), ["missing", "changed", "touched", "unchanged", "unchanged"]);
    folder.run("store scrub moved/2 moved/3").ok();
}

/// Opening the pipe would never end.
#[cfg(unix)]
#[test]
fn adding_with_an_id_opens_no_other_deals_index() {
    let (folder, _) = new_provider();
    let pipe = path(&folder, &format!("proofhouse-store/{}.deal", id(9)));
    assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
    folder.run(&format!("store add data/1 --id {}", id(1))).ok();
}

#[test]
fn names_match_whole_parts_of_paths() {
    let folder = Folder::new();
    ["a", "a-b"].iter().for_each(|name| fs::create_dir(path(&folder, name)).unwrap());
    (0..).zip(["a/1", "a/2", "a-b/1", "a.x", "b"]).for_each(|(seed, name)| folder.write(name, [seed]));
    folder.run("store add a a-b a.x b").ok();
    assert_eq!(folder.run("store remove a b").ok().lines().count(), 3);
    assert!(folder.run("store list").ok().lines().all(|line| line.contains("a-b/1") || line.contains("a.x")));
}
