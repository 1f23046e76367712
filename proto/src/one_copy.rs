//! prost as the generated messages see it: all of that crate, with a quicker way to read a `bytes` field.
//!
//! prost reads such a field into a `Bytes` and then copies that. The step between costs a second allocation or two atomic
//! operations, which is most of the time to decode a Merkle path.

pub use prost::*;

pub mod encoding {
    pub use prost::encoding::*;

    pub mod bytes {
        use prost::bytes::Buf;
        pub use prost::encoding::bytes::{encode, encode_repeated, encoded_len, encoded_len_repeated};
        use prost::encoding::{DecodeContext, WireType};
        use prost::{DecodeError, decode_length_delimiter};

        #[inline]
        fn read(wire_type: WireType, buffer: &mut impl Buf, context: DecodeContext) -> Result<Vec<u8>, DecodeError> {
            let mut rest = buffer.chunk();
            if wire_type == WireType::LengthDelimited
                && let Ok(length) = decode_length_delimiter(&mut rest)
                && let Some(content) = rest.split_off(..length)
            {
                let (value, read) = (content.to_vec(), buffer.chunk().len() - rest.len());
                buffer.advance(read);
                return Ok(value);
            }
            // It is malformed, or spans two chunks.
            let mut value = Vec::new();
            prost::encoding::bytes::merge(wire_type, &mut value, buffer, context).map(|()| value)
        }

        /// A field that comes twice does not keep the buffer of its first value, whose memory no limit would count.
        #[inline]
        pub fn merge(
            wire_type: WireType,
            value: &mut Vec<u8>,
            buffer: &mut impl Buf,
            context: DecodeContext,
        ) -> Result<(), DecodeError> {
            read(wire_type, buffer, context).map(|read| *value = read)
        }

        #[inline]
        pub fn merge_repeated(
            wire_type: WireType,
            values: &mut Vec<Vec<u8>>,
            buffer: &mut impl Buf,
            context: DecodeContext,
        ) -> Result<(), DecodeError> {
            read(wire_type, buffer, context).map(|read| values.push(read))
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use prost::bytes::Buf;

    use crate::v1;

    /// `v1::Leaf`, as prost alone reads it.
    #[derive(Clone, PartialEq, Message)]
    struct Leaf {
        #[prost(bytes = "vec", tag = "1")]
        data: Vec<u8>,
        #[prost(bytes = "vec", repeated, tag = "2")]
        path: Vec<Vec<u8>>,
    }

    #[test]
    fn fields_read_as_prost_reads_them_however_they_are_cut_or_changed() {
        let first = Leaf { data: vec![1; 130], path: vec![vec![2; 32], vec![]] }.encode_to_vec();
        let whole = [first, Leaf { data: vec![3], path: vec![vec![4; 5]] }.encode_to_vec()].concat();
        let agree = |front: &[u8], back: &[u8]| {
            let ours = v1::Leaf::decode(front.chain(back)).map(|v1::Leaf { data, path }| Leaf { data, path });
            assert_eq!(ours, Leaf::decode(front.chain(back)));
        };
        for at in 0..whole.len() {
            agree(&whole[..at], &whole[at..]);
            agree(&whole[..at], &[]);
            for bit in 0..8 {
                let mut changed = whole.clone();
                changed[at] ^= 1 << bit;
                agree(&changed, &[]);
            }
        }
    }
}
