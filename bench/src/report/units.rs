//! Numbers as people read them.

use bytesize::ByteSize;

/// Three significant digits, with thousands separators.
pub fn figure(value: f64) -> String {
    if !value.is_normal() {
        return value.to_string();
    }
    let magnitude = value.abs().log10().floor() as i32;
    if magnitude < 2 {
        return format!("{value:.*}", (2 - magnitude) as usize);
    }
    let step = 10_f64.powi(magnitude - 2);
    whole((value / step).round() * step)
}

/// A whole number, with thousands separators.
pub fn whole(value: f64) -> String {
    let digits = format!("{value:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn seconds(value: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| value >= scale).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", figure(value / scale))
}

pub fn bytes(value: f64) -> String {
    ByteSize(value as u64).to_string()
}

pub fn percent(share: f64) -> String {
    // Adding zero turns the −0 of an empty sum into 0.
    format!("{:.0}%", 100.0 * share + 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_digits_at_any_magnitude() {
        assert_eq!(
            [0.0, 0.001_234, 7.0, 42.19, 1_234_567.0].map(figure),
            ["0", "0.00123", "7.00", "42.2", "1,230,000"]
        );
        assert_eq!([3.9e-8, 0.0125, 20.0].map(seconds), ["39.0 ns", "12.5 ms", "20.0 s"]);
    }
}
