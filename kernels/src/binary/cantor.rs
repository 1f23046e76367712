//! The basis of GF(2⁶⁴) that Reed–Solomon codewords are evaluated on.

/// `β₀ = 1`, and `βᵢ₊₁` is the even one of the two roots of `X² + X = βᵢ`.
pub const CANTOR_BASIS: [u64; 32] = [
    0x0000000000000001,
    0x19C9369F278ADC02,
    0xA181E7D66F5FF794,
    0x5DB84357CE785D08,
    0xB973D466F5C9D0CA,
    0x521AC889831A075E,
    0x033CE8BEDDC8A656,
    0xB5846C4E07B91010,
    0x4087B8CBB37A32EC,
    0x00D0D3888C0AE17C,
    0xAFD5AC70237F2222,
    0xE3F5AF99CC3AAAF8,
    0x5A1DB3B16A0B58B8,
    0x09947C54FE7EE248,
    0x0E8EAF0E0068F544,
    0xA2A113500B4B4F5A,
    0xE96F9805D6CE0BB0,
    0x53496F8B5C9EDD4C,
    0xAD325CB6F4AC2A9E,
    0x4A8DCF8BD7EDE826,
    0xA3E9C552B6434210,
    0x5FA92AD9C9BC7ED0,
    0xA389F910CD7734DE,
    0xE916F3DFCA4609D8,
    0xF89578714BD28F96,
    0x564DDA59237A3352,
    0xAD33BC6CC75AED38,
    0x57A3104FCD0E5F34,
    0xB0F502E4CD60039A,
    0xEB42E79F91F49F8C,
    0x54E5BF3774B3F850,
    0xB66864E6EC14B4D2,
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::Gf192;

    #[test]
    fn each_element_is_a_root_for_the_one_before() {
        assert_eq!(CANTOR_BASIS[0], 1);
        for &[before, root] in CANTOR_BASIS.array_windows() {
            let element = Gf192::from(root);
            assert_eq!((element * element + element, root % 2), (before.into(), 0));
        }
    }
}
