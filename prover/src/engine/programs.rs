//! What the prover computes of a chip's wires, compiled on first use.

use std::sync::OnceLock;

use proofhouse_protocol::chips::{BusInteraction, ChipKind};
use proofhouse_proving_kernels::{Circuit, WireLists};

type ByKind<T> = [OnceLock<T>; ChipKind::ALL.len()];

pub(crate) fn circuit_of(kind: ChipKind) -> &'static Circuit {
    static CIRCUITS: ByKind<Circuit> = [const { OnceLock::new() }; _];
    CIRCUITS[kind as usize].get_or_init(|| Circuit::new(&kind.chip().netlist))
}

/// For each message: the wire of presence, zeros up to a byte, and the message.
pub(super) fn messages_of(kind: ChipKind) -> &'static WireLists {
    static MESSAGES: ByKind<WireLists> = [const { OnceLock::new() }; _];
    let message = |BusInteraction { presence, wires, .. }: &BusInteraction| {
        [&[*presence, 0, 0, 0, 0, 0, 0, 0], &wires[..]].concat()
    };
    MESSAGES[kind as usize].get_or_init(|| kind.chip().interactions.iter().map(message).collect())
}
