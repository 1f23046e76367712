//! `serde_with` adapters for values in JSON files. Each reads the common spellings of a value, and writes one of them.
//!
//! A value may be a secret, so no error repeats it.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use proofhouse_verifier::Scheme;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_with::{BorrowCow, DeserializeAs, SerializeAs};

use crate::convert::signatures::{scheme, scheme_number};

/// Bytes as hex, in either case, with or without `0x`.
pub struct Hex;

/// An unsigned integer, with or without quotes.
pub struct Integer;

/// An amount's digits, with or without quotes.
pub struct Decimal;

/// A signature scheme's name, in any case and with any punctuation.
pub struct SchemeName;

impl Hex {
    /// Reads hex as a `Vec<u8>`, or as an array of just the right length.
    pub fn parse<T: TryFrom<Vec<u8>>>(text: &str) -> Result<T, String> {
        let digits = text.trim();
        if digits.starts_with("-----BEGIN") {
            return Err("it is PEM; give the raw key in hex, which is the last bytes of its DER".into());
        }
        let bytes = const_hex::decode(digits).map_err(|error| match error {
            const_hex::FromHexError::InvalidHexCharacter { index, .. } => {
                format!("character {} is not a hex digit", index + 1)
            }
            _ => "an odd number of hex digits".into(),
        })?;
        let found = bytes.len();
        bytes.try_into().map_err(|_| format!("{found} bytes where {} belong", size_of::<T>()))
    }
}

impl<T: AsRef<[u8]>> SerializeAs<T> for Hex {
    fn serialize_as<S: Serializer>(bytes: &T, serializer: S) -> Result<S::Ok, S::Error> {
        const_hex::encode(bytes).serialize(serializer)
    }
}

impl<'de, T: TryFrom<Vec<u8>>> DeserializeAs<'de, T> for Hex {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        let text: Cow<str> = BorrowCow::deserialize_as(deserializer)?;
        Self::parse(&text).map_err(D::Error::custom)
    }
}

impl<T: Serialize> SerializeAs<T> for Integer {
    fn serialize_as<S: Serializer>(integer: &T, serializer: S) -> Result<S::Ok, S::Error> {
        integer.serialize(serializer)
    }
}

impl<'de, T: FromStr<Err: Display>> DeserializeAs<'de, T> for Integer {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        let digits: String = Decimal::deserialize_as(deserializer)?;
        digits.parse().map_err(|error| D::Error::custom(format!("not an unsigned integer in plain digits: {error}")))
    }
}

impl SerializeAs<String> for Decimal {
    fn serialize_as<S: Serializer>(digits: &String, serializer: S) -> Result<S::Ok, S::Error> {
        digits.serialize(serializer)
    }
}

impl<'de> DeserializeAs<'de, String> for Decimal {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        // The raw text, since a parsed number past 64 bits would be rounded.
        let text = <&RawValue>::deserialize(deserializer)?.get();
        Ok(serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()))
    }
}

impl SerializeAs<i32> for SchemeName {
    fn serialize_as<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
        scheme(*number).map_err(serde::ser::Error::custom)?.name().serialize(serializer)
    }
}

impl<'de> DeserializeAs<'de, i32> for SchemeName {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
        let letters = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        let wanted = letters(&String::deserialize(deserializer)?);
        let wanted = wanted.strip_prefix("scheme").unwrap_or(&wanted);
        let known = Scheme::ALL.into_iter().find(|scheme| letters(scheme.name()) == wanted).map(scheme_number);
        known.ok_or_else(|| {
            D::Error::custom(format!("the scheme is none of {}", Scheme::ALL.map(Scheme::name).join(", ")))
        })
    }
}
