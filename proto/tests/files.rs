//! Checks files as people and tools write them.

use proofhouse_bench::Workload;
use proofhouse_proto::{files, v1};
use proofhouse_verifier::Check;
use serde_json::Value;

fn checks() -> Vec<Check> {
    let mut workload = Workload::new(1);
    vec![workload.chain(9), workload.walk(3), workload.typical_jump(5), workload.dual_signature()]
}

fn values() -> Vec<Value> {
    checks().iter().map(|check| serde_json::to_value(v1::Check::from(check)).unwrap()).collect()
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn with_leaves(change: fn(&Value) -> Option<Value>) -> String {
    fn visit(value: &mut Value, change: fn(&Value) -> Option<Value>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
            Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, change)),
            leaf => *leaf = change(leaf).unwrap_or(leaf.clone()),
        }
    }
    let mut values = values();
    values.iter_mut().for_each(|value| visit(value, change));
    lines(&values)
}

fn reasons(file: &str) -> Vec<(usize, String)> {
    let reason =
        |entry: files::Entry<Check>| (entry.line, entry.value.err().map_or(String::new(), |refusal| refusal.reason));
    files::checks(file.as_bytes()).into_iter().map(reason).collect()
}

#[test]
fn every_everyday_form_reads_the_same() {
    let plain = lines(&values());
    let pretty: String = values().iter().map(|value| format!("{value:#}\n")).collect();
    let forms = [
        plain.clone(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n\r\n")),
        plain.trim_end().into(),
        plain.replace('\n', ",\n\u{feff}"),
        pretty,
        Value::from(values()).to_string(),
        format!("{:#}", Value::from(values())),
        with_leaves(|leaf| {
            leaf.as_str().filter(|text| text.len() >= 64).map(|hex| format!("0x{}", hex.to_uppercase()).into())
        }),
        with_leaves(|leaf| leaf.as_u64().map(|number| number.to_string().into())),
        with_leaves(|leaf| leaf.as_str().filter(|text| text.len() < 20)?.parse::<u64>().ok().map(Into::into)),
        plain.replace("ML-DSA-44", "MlDsa44").replace("SLH-DSA-SHA2-128f", "SlhDsaSha2_128f"),
        plain.replace("ML-DSA-44", "ml-dsa-44").replace(",\"path\":[]", ""),
        plain.replace("\"path\":[]", "\"path\":null"),
    ];
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (index, form) in forms.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        let read: Result<Vec<_>, _> = files::checks(&form).into_iter().map(|entry| entry.value).collect();
        assert_eq!(read, Ok(checks()), "form {index}");
    }
}

#[test]
fn an_amount_past_64_bits_keeps_every_digit() {
    let mut value = values().remove(1);
    value["settlement"]["claim"]["stream"]["escrow"] = "HERE".into();
    let entries = files::checks(value.to_string().replace("\"HERE\"", &u128::MAX.to_string()).as_bytes());
    let Ok(Check::Settlement(check)) = &entries[0].value else { panic!("{entries:?}") };
    assert_eq!(check.claim().stream.escrow, u128::MAX);
}

#[test]
fn a_bad_entry_is_refused_alone_by_line_and_field() {
    let good = values()[0].to_string();
    let cases = [
        (good.replace("\"steps\"", "\"stops\""), "chain.claim.stops: unknown field"),
        (good.replace("\"steps\":9,", ""), "chain.claim: missing field `steps`"),
        (good.replace("\"steps\":9", "\"steps\":9,\"steps\":8"), "duplicate field `steps`"),
        (good.replace(":9,", ":9.0,"), "chain.claim.steps: not an unsigned integer"),
        (good.replace(":9,", ":-9,"), "chain.claim.steps: not an unsigned integer"),
        (good.replace("\"head\":\"", "\"head\":\"0"), "chain.claim.head: an odd number"),
        (good.replace("\"head\":\"", "\"head\":\"zz"), "chain.claim.head: character 1 is not"),
        (good.replace("\"head\":\"", "\"head\":\"00"), "head has 33 bytes"),
        (good.replace("chain", "chains"), "unknown variant `chains`"),
        (good.replace("}}}", "}},\"note\":1}"), "exactly one key"),
        ("{}".into(), "exactly one key"),
        ("{\"chain\":{}}".into(), "claim is missing"),
        ("{\"log\":{}}".into(), "claim is missing"),
        (good[..40].into(), "not JSON at line"),
        (good[..good.len() - 1].into(), "not JSON at line"),
        ("# a comment".into(), "not JSON at line 3, column 1: a comment"),
        ("```json".into(), "a Markdown fence"),
        ("7".into(), "not a JSON object"),
        ("2026 settlements".into(), "not"),
    ];
    for (bad, reason) in cases {
        let found = reasons(&format!("{good}\n\n{bad}\n{good}\n"));
        assert!(found[1].0 == 3 && found[1].1.contains(reason), "{found:?} for {reason}");
        assert_eq!([&found[0], found.last().unwrap()], [&(1, String::new()), &(4, String::new())], "{bad}");
    }
}

#[test]
fn entries_of_an_array_have_their_own_lines() {
    let good = values()[0].to_string();
    assert_eq!(reasons(&format!("[\n{good},\n\n{good}\n]")), [(2, String::new()), (4, String::new())]);
    assert!(reasons(&format!("[\n{good},\n{good},\n]"))[0].1.contains("line 4"));
}

#[test]
fn claims_are_read_from_checks_with_or_without_evidence() {
    let check = values().remove(2);
    let claim = checks()[2].claim().unwrap();
    let mut bare = check.clone();
    bare["settlement"]["path"] = vec!["00"].into();
    let file = lines(&[check, bare, serde_json::to_value(v1::Claim::from(&claim)).unwrap()]);
    assert!(
        files::claims(file.as_bytes())
            .into_iter()
            .map(|entry| entry.value.unwrap())
            .eq([(); 3].map(|()| claim.clone()))
    );
}

/// Reading each of them to the file's end would take many minutes.
#[test]
fn lines_that_are_cut_inside_a_list_are_each_read_once() {
    let whole = r#"{"chain": {}}"#;
    let entries = files::objects::<serde_json::Value>(("{\"a\": [\n".repeat(400_000) + whole).as_bytes());
    assert_eq!((entries.len(), entries.iter().position(|entry| entry.value.is_ok())), (400_001, Some(400_000)));
}
