//! A layout that no claim has, to show that a long SHAKE call is only a wiring.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::circuit::{Circuit, Port};
use proofhouse_verifier::proof::layout::Layout;
use proofhouse_verifier::proof::{ProofError, verify_unbound};
use shake::{ExtendableOutput, Shake128};

use super::{Forgery, settle};

const RATE: usize = Sponge::SHAKE128.rate;
/// Two blocks of a secret message, one of padding, and one more to squeeze.
const ROWS: usize = 4;

fn windows(bytes: usize) -> impl Iterator<Item = Port> {
    (0..bytes).step_by(32).map(move |start| Port::new(start..bytes.min(start + 32)))
}

/// "Some message of two blocks has these bytes `RATE + 3..RATE + 35` of output."
fn shake(message: &[u8; 2 * RATE], output: Digest) -> Forgery {
    let mut circuit = Circuit { rows: ROWS, constants: vec![(2..3, Sponge::SHAKE128.pad(&[]))], ..Circuit::default() };
    let mut cells = Vec::new();
    for (mut output, mut input) in windows(200).zip(windows(200)) {
        output.link(0, cells.len(), ROWS - 1);
        input.link(1, cells.len(), ROWS - 1);
        cells.extend([Digest::default(); ROWS - 1]);
        circuit.outputs.push(output);
        circuit.inputs.push(input);
    }
    for mut input in windows(RATE) {
        input.link(0, cells.len(), 2);
        for block in message.chunks(RATE) {
            cells.push(std::array::from_fn(|at| block[input.window.clone()].get(at).copied().unwrap_or(0)));
        }
        circuit.inputs.push(input);
    }
    let mut squeezed = Port::new(3..35);
    squeezed.link(ROWS - 1, cells.len(), 1);
    circuit.outputs.push(squeezed);
    circuit.pins.push((cells.len(), output));
    cells.push(Digest::default());
    circuit.cells = cells.len();

    settle(&circuit, &mut cells);
    let layout = Layout { circuit: circuit.clone(), ..Layout::new(&[]) };
    Forgery::new(Vec::new(), Vec::new(), layout, cells)
}

#[test]
fn a_sponge_is_proved_and_a_broken_carry_is_not() {
    let message = std::array::from_fn(|at| at as u8);
    let mut output = [0; RATE + 35];
    Shake128::digest_xof(message, &mut output);
    let mut forgery = shake(&message, *output.last_chunk().unwrap());
    assert_eq!(verify_unbound(&forgery.layout.circuit, &forgery.prove()), Ok(()));

    // The last eight bytes of the capacity are not carried.
    forgery.wiring.inputs[6].links.clear();
    settle(&forgery.wiring, &mut forgery.cells);
    forgery.layout.circuit.pins[0].1 = *forgery.cells.last().unwrap();
    assert_eq!(verify_unbound(&forgery.layout.circuit, &forgery.prove()), Err(ProofError::Wiring));
}
