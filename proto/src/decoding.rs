//! Decoding messages within a bound on memory.
//!
//! Two bytes on the wire can decode to an empty claim of two hundred, so limiting a message's length does not limit its
//! memory. Each message is therefore scanned first, without allocating, to add up its decoded size from the descriptors.

use std::marker::PhantomData;
use std::sync::LazyLock;

use prost::bytes::Buf;
use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};
use prost::{Message, Name, decode_length_delimiter};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorSet};
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder};
use tonic_prost::{ProstCodec, ProstEncoder};

use crate::{DESCRIPTORS, MESSAGE_BYTES};

/// A message may decode to this many times its length, or this many times [`MESSAGE_BYTES`] if that is more. Valid
/// bundles and checks expand about four times at most, except storage checks of nearly empty files.
const EXPANSION: usize = 5;
/// The deepest nesting of messages, which is also prost's limit.
const MAX_DEPTH: usize = 100;

/// Why bytes are not decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecodable {
    /// They are not a valid encoding of the message, for this reason.
    #[error("{0}")]
    Malformed(String),
    /// Decoded, they would take more than this many bytes of memory.
    #[error("the message has so many empty or tiny entries that it would decode to more than {} MiB", .0 >> 20)]
    TooLarge(usize),
}

impl From<prost::DecodeError> for Undecodable {
    fn from(error: prost::DecodeError) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// What a message takes once it is decoded.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecodedSize {
    /// About its memory.
    pub bytes: usize,
    /// How many checks, claims, walks and plans it has.
    pub items: usize,
}

/// What each occurrence of a field adds to a decoded message.
struct Field {
    number: u32,
    /// Memory besides its content.
    overhead: usize,
    is_item: bool,
    /// The index of its type in the [`Schema`], if it is a message.
    message: Option<usize>,
}

/// Each message's name and fields.
struct Schema(Vec<(String, Vec<Field>)>);

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build wrote them").file;
    let messages: Vec<_> = files.into_iter().flat_map(|file| file.message_type).collect();
    let field = |field: &FieldDescriptorProto| {
        let overhead = match field.label() {
            // Verdicts are not counted. Only a server sends them, and a job may have any number of four-byte ones.
            _ if field.type_name().ends_with(".Verdict") => 0,
            // A growing `Vec` also leaves its earlier buffers with the allocator.
            Label::Repeated => 2 * value_size(&messages, field),
            _ if is_boxed(field) => value_size(&messages, field),
            _ => 0,
        };
        let is_item = matches!(field.name(), "checks" | "claims" | "walks" | "plans");
        Field { number: field.number().cast_unsigned(), overhead, is_item, message: message_of(&messages, field) }
    };
    Schema(messages.iter().map(|message| (message.name().into(), message.field.iter().map(field).collect())).collect())
});

fn message_of(messages: &[DescriptorProto], field: &FieldDescriptorProto) -> Option<usize> {
    let (_, name) = field.type_name().rsplit_once('.')?;
    messages.iter().position(|message| message.name() == name)
}

/// Whether the field is in a `oneof`. The only ones are the kinds of `Check` and `Claim`, which the build script boxes.
fn is_boxed(field: &FieldDescriptorProto) -> bool {
    field.oneof_index.is_some() && !field.proto3_optional()
}

/// About the `size_of` of one value of a field.
fn value_size(messages: &[DescriptorProto], field: &FieldDescriptorProto) -> usize {
    let size_within = |field: &FieldDescriptorProto| match field.label() {
        Label::Repeated => size_of::<Vec<u8>>(),
        _ => value_size(messages, field),
    };
    match (field.r#type(), message_of(messages, field).map(|message| &messages[message].field)) {
        (_, Some(fields)) if fields.iter().any(is_boxed) => 2 * size_of::<usize>(),
        (_, Some(fields)) => fields.iter().map(size_within).sum(),
        (Type::Bytes | Type::String, None) => size_of::<Vec<u8>>(),
        (_, None) => size_of::<u64>(),
    }
}

impl Schema {
    /// Adds about the memory that a message allocates when it is decoded.
    ///
    /// Broken framing must be caught here. prost reads a field to its end before it notices that the field overran its
    /// message, and would allocate memory that was not counted.
    fn add_size(
        &self,
        message: usize,
        mut bytes: &[u8],
        depth: usize,
        size: &mut DecodedSize,
    ) -> Result<(), Undecodable> {
        if depth > MAX_DEPTH {
            return Err(Undecodable::Malformed("the message is nested too deeply".into()));
        }
        while !bytes.is_empty() {
            let (number, wire_type) = decode_key(&mut bytes)?;
            let before = bytes;
            skip_field(wire_type, number, &mut bytes, DecodeContext::default())?;
            let Some(field) = self.0[message].1.iter().find(|field| field.number == number) else { continue };
            // A `usize` may have only 32 bits.
            size.bytes = size.bytes.saturating_add(field.overhead);
            size.items += usize::from(field.is_item);
            if wire_type == WireType::LengthDelimited {
                let mut content = &before[..before.len() - bytes.len()];
                decode_length_delimiter(&mut content)?;
                match field.message {
                    Some(inner) => self.add_size(inner, content, depth + 1, size)?,
                    None => size.bytes = size.bytes.saturating_add(content.len().next_multiple_of(size_of::<usize>())),
                }
            }
        }
        Ok(())
    }
}

/// Adds up what these bytes take once they are decoded as the API's message `M`, and refuses them if that is too much.
pub fn measure<M: Name>(bytes: &[u8]) -> Result<DecodedSize, Undecodable> {
    let message = SCHEMA.0.iter().position(|(known, _)| known == M::NAME).expect("the message is the API's");
    let (mut size, most) = (DecodedSize::default(), bytes.len().max(MESSAGE_BYTES).saturating_mul(EXPANSION));
    SCHEMA.add_size(message, bytes, 0, &mut size)?;
    if size.bytes > most { Err(Undecodable::TooLarge(most)) } else { Ok(size) }
}

/// Decodes the API's message, unless that would take too much memory.
pub(crate) fn decode<M: Name + Default>(bytes: &[u8]) -> Result<M, Undecodable> {
    measure::<M>(bytes)?;
    Ok(M::decode(bytes)?)
}

impl From<Undecodable> for Status {
    fn from(error: Undecodable) -> Self {
        match error {
            // gRPC's own code for a message that cannot be parsed.
            Undecodable::Malformed(reason) => Self::internal(reason),
            Undecodable::TooLarge(_) => Self::resource_exhausted(error.to_string()),
        }
    }
}

/// The codec of the API's servers and clients. It is tonic's prost codec, except that a call fails with
/// `RESOURCE_EXHAUSTED` if its message would take too much memory once decoded.
#[derive(Debug)]
pub struct BoundedCodec<Sent, Received>(PhantomData<(Sent, Received)>);

impl<Sent, Received> Default for BoundedCodec<Sent, Received> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Sent: Message + 'static, Received: Name + Default + 'static> Codec for BoundedCodec<Sent, Received> {
    type Encode = Sent;
    type Decode = Received;
    type Encoder = ProstEncoder<Sent>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstCodec::<Sent, Received>::raw_encoder(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Sent, Received: Name + Default> Decoder for BoundedCodec<Sent, Received> {
    type Item = Received;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Received>, Status> {
        let bytes = buffer.copy_to_bytes(buffer.remaining());
        Ok(Some(decode(&bytes)?))
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_bench::Workload;
    use proofhouse_verifier::Scheme;

    use super::*;
    use crate::v1;

    fn decoded_size(name: &str, bytes: &[u8]) -> Result<usize, Undecodable> {
        let mut size = DecodedSize::default();
        SCHEMA
            .add_size(SCHEMA.0.iter().position(|(known, _)| known == name).unwrap(), bytes, 0, &mut size)
            .map(|()| size.bytes)
    }

    #[test]
    fn an_empty_entry_counts_as_about_its_size() {
        let sizes = [
            size_of::<v1::ChainCheck>(),
            size_of::<v1::SettlementCheck>(),
            size_of::<v1::StorageCheck>(),
            size_of::<v1::SignatureCheck>(),
            size_of::<v1::AuthorizationCheck>(),
            size_of::<v1::BatchCheck>(),
            size_of::<v1::InclusionCheck>(),
            size_of::<v1::LogCheck>(),
            size_of::<v1::CohortCheck>(),
            size_of::<v1::StateCheck>(),
            size_of::<v1::TransactionCheck>(),
            size_of::<v1::QuorumCheck>(),
            size_of::<v1::ShareCheck>(),
            size_of::<v1::AuthRootCheck>(),
        ];
        assert_eq!(sizes.len(), proofhouse_verifier::Check::KINDS.len(), "the list has every kind of check");
        for (kind, size) in (1..).zip(sizes) {
            let counted = decoded_size("VerifyRequest", &[0x0a, 2, kind << 3 | 2, 0]).unwrap();
            assert!(counted.abs_diff(2 * size_of::<v1::Check>() + size) <= 8, "kind {kind}: {counted} for {size}");
        }
    }

    #[test]
    fn the_smallest_valid_checks_and_claims_are_within_the_bound() {
        let mut workload = Workload::new(1);
        let signer = workload.signer(Scheme::SlhDsa128f);
        let checks = [
            workload.chain(0),
            workload.walk(1),
            workload.storage(1, 1, 0),
            proofhouse_verifier::Check::Signature(signer.sign(b"", b"")),
            workload.inclusion(1, 0),
            workload.log(0, 0),
            workload.cohort(1),
            workload.state(0, false),
        ];
        for check in &checks {
            let request = v1::VerifyRequest { checks: vec![check.into()] }.encode_to_vec();
            let bundle = v1::Bundle { claims: vec![(&check.claim().unwrap()).into()], ..Default::default() };
            for (name, bytes) in [("VerifyRequest", request), ("Bundle", bundle.encode_to_vec())] {
                assert!(decoded_size(name, &bytes).unwrap() <= EXPANSION * bytes.len(), "{name} of {check:?}");
            }
        }
    }

    #[test]
    fn a_field_that_overruns_its_message_is_not_read() {
        // A claim of two bytes, whose authorization has four.
        let overrun = [0x1a, 2, 0x2a, 4, 0x0a, 2, 0x0a, 0];
        assert!(matches!(decoded_size("Bundle", &overrun), Err(Undecodable::Malformed(_))));
    }
}
