//! An opening that decodes, but has the wrong shape.

use p3_binary_field::Poly192;
use p3_binary_pcs::BooleanBackend;
use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use proofhouse_protocol::commitment::{ENCODING, Scheme};
use serde_json::{Value, json};

use super::Forgery;

type Opening = <Scheme as BooleanBackend<Poly192>>::Proof;

/// The value with one list, option or variant changed. Of a list's items, only the first and the last are entered.
fn reshapings(value: &Value) -> Vec<Value> {
    let mut all = vec![Value::Null];
    match value {
        Value::Array(items) => {
            let spare = items.last().cloned().unwrap_or(json!(0));
            let lengths = [0, 1, 3, items.len() / 2, items.len().saturating_sub(1), items.len() + 1, 2 * items.len()];
            all.extend(
                lengths.map(|length| items.iter().chain(std::iter::repeat(&spare)).take(length).cloned().collect()),
            );
            for at in (0..items.len()).filter(|&at| at == 0 || at + 1 == items.len()) {
                all.extend(
                    reshapings(&items[at])
                        .into_iter()
                        .map(|item| [&items[..at], &[item], &items[at + 1..]].concat().into()),
                );
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                all.extend(reshapings(field).into_iter().map(|changed| {
                    let mut value = value.clone();
                    value[name] = changed;
                    value
                }));
                all.extend(
                    ["Base", "Extension"].map(|variant| json!({ variant: { "rows": [], "proof": field["proof"] } })),
                );
            }
        }
        _ => {}
    }
    all.dedup();
    all.retain(|changed| changed != value);
    all
}

#[test]
fn no_other_shape_is_accepted_or_panics() {
    let honest = Forgery::honest(&[Workload::new(4).chain(600)]);
    let (proof, circuit) = (honest.prove(), &honest.layout.circuit);
    let (rows, cells) = (circuit.row_variables(), circuit.cell_variables());
    let elements = (1 + 2 * rows) + 24 * (2 * (12 + rows) + 25) + (2 * (8 + cells) + 1);
    let (before, opening) = proof.split_at(37 + 32 + 24 * elements);
    let (opening, _): (Opening, _) = bincode::serde::decode_from_slice(opening, ENCODING).unwrap();
    assert!(!opening.opening.whir.rounds.is_empty());

    let shapes = reshapings(&serde_json::to_value(&opening).unwrap());
    let mut tried = 0;
    for shape in shapes.into_iter().flat_map(serde_json::from_value::<Opening>) {
        let proof = [before, &bincode::serde::encode_to_vec(shape, ENCODING).unwrap()].concat();
        let outcome = honest.verify(proof);
        assert!(matches!(outcome, Err(ProofError::Opening(_) | ProofError::OpeningEncoding(_))), "{outcome:?}");
        tried += 1;
    }
    assert!(tried > 100, "only {tried} shapes decode");
}
