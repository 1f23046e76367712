//! Fields that only a message ties down. A chip that left one out of its message would still pass every honest proof.

use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::{ChipKind, Direction};

/// A prover who could choose a step's state or seed could choose its output.
#[test]
fn all_that_a_chain_step_reads_is_in_the_message_that_it_pulls() {
    let (chip, advice) = (ChipKind::ChainStep.chip(), ChipKind::ChainStep.advice());
    let pulled = chip.interactions.iter().find(|message| message.direction == Direction::Pull).unwrap();
    // Committed bit `i` is wire `i + 1`, and the record's fields come between the wire of one and the computed bits.
    let fields = 2..=advice.computed[0].start as Wire;
    assert_eq!(fields.clone().count(), 631);
    assert_eq!(fields.into_iter().find(|wire| !pulled.wires.contains(wire)), None);
}
