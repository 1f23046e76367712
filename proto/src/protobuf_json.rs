//! Protobuf's own JSON, as grpcurl prints it: bytes in base64, names in camel case, and fields left out if they are zero.
//!
//! Most hex is also base64, of other bytes. So an entry is read this way only if none of its values could be hex.

use std::collections::HashSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use proofhouse_verifier::{Refusal, RefusalKind};
use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, Value};

use crate::DESCRIPTORS;
use crate::forms::Hex;

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build wrote them"));

/// `None` if the entry is not in this form.
pub(crate) fn read<M: Name + Default>(json: &str) -> Option<Result<M, Refusal>> {
    let is_camel_case =
        |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase()) && word.contains(char::is_uppercase);
    // Every claim has a digest or a key, whose base64 ends in `=`, or a scheme.
    if !(json.contains("=\"")
        || json.contains("\"SCHEME_")
        || json.split('"').any(|word| word.len() < 20 && is_camel_case(word)))
    {
        return None;
    }
    let descriptor = POOL.get_message_by_name(&M::full_name()).expect("the message is the API's");
    let message = DynamicMessage::deserialize(descriptor, &mut serde_json::Deserializer::from_str(json)).ok()?;
    // Unpadded base64 has spare bits in its last digit, which the decoder ignores.
    let is_hex = |word: &&str| !word.is_empty() && Hex::parse::<Vec<u8>>(word).is_ok();
    let hex_words = HashSet::from_iter(json.split('"').filter(is_hex).map(without_last));
    Some(match could_be_hex(&message, &hex_words) {
        Some(field) => Err(RefusalKind::Malformed.because(format!(
            "{field} could be hex or base64, and the rest looks like protobuf's JSON: write the whole entry in hex, with names as in checks.proto"
        ))),
        None => Ok(message.transcode_to().ok()?),
    })
}

fn without_last(digits: &str) -> &str {
    &digits[..digits.floor_char_boundary(digits.len().saturating_sub(1))]
}

/// The path of a field that may have been read from one of these words.
fn could_be_hex(message: &DynamicMessage, hex_words: &HashSet<&str>) -> Option<String> {
    fn within(value: &Value, hex_words: &HashSet<&str>) -> Option<String> {
        match value {
            Value::Bytes(bytes) if !bytes.is_empty() => {
                hex_words.contains(without_last(&BASE64_STANDARD_NO_PAD.encode(bytes))).then(String::new)
            }
            Value::Message(inner) => could_be_hex(inner, hex_words).map(|path| format!(".{path}")),
            Value::List(values) => values.iter().find_map(|value| within(value, hex_words)),
            _ => None,
        }
    }
    message.fields().find_map(|(field, value)| within(value, hex_words).map(|rest| format!("{}{rest}", field.name())))
}
