//! A piece's [`Passes`](crate::Passes) on the CPU.

mod chips;
mod gates;
mod oracle;
mod piece;
mod states;
mod whir;
mod words;

pub use self::gates::without_gates;
pub use self::piece::OnCpu;
