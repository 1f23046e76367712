//! A netlist in the order that a device runs it in.

use proofhouse_kernels::binary::{Netlist, Wire};

use crate::program::gates;

/// The gates in an order where those of one **level** read only earlier levels, and so can run at once.
///
/// A gate reads and writes **places**. Wires 0 and 1 and the inputs are in the places of their own numbers.
pub struct Levels {
    /// The place of each gate's output, with [`Self::AND`] added for an AND, and then those of its two operands.
    pub gates: Vec<[u32; 3]>,
    /// The first gate of each level, and then the count of gates.
    pub starts: Vec<u32>,
    /// How many places there are.
    pub places: usize,
}

impl Levels {
    /// What marks an AND.
    pub const AND: u32 = 1 << 31;

    /// Every wire stays, in the place of its number.
    pub(crate) fn new(netlist: &Netlist) -> Self {
        let (mut depths, mut levels) = (vec![0; Netlist::FIRST_INPUT + netlist.inputs], Vec::new());
        for (is_and, [a, b]) in gates(netlist) {
            let level = usize::max(depths[a as usize], depths[b as usize]);
            levels.resize(levels.len().max(level + 1), Vec::new());
            levels[level].push([depths.len() as u32 + u32::from(is_and) * Self::AND, a, b]);
            depths.push(level + 1);
        }
        let mut starts = vec![0];
        levels.iter().for_each(|level| starts.push(starts[starts.len() - 1] + level.len() as u32));
        Self { gates: levels.concat(), starts, places: netlist.wires() }
    }

    /// Only the outputs stay. Any other gate's place is used again from the level after its last reader's. Also returns the
    /// outputs' places.
    pub(crate) fn keeping(netlist: &Netlist, outputs: &[Wire]) -> (Self, Vec<u32>) {
        let (Self { mut gates, starts, .. }, fixed) = (Self::new(netlist), Netlist::FIRST_INPUT + netlist.inputs);
        let mut uses = vec![0_u32; netlist.wires()];
        gates.iter().flat_map(|gate| &gate[1..]).chain(outputs).for_each(|&wire| uses[wire as usize] += 1);

        let (mut place_of, mut places) = (Vec::from_iter(0..netlist.wires() as u32), fixed as u32);
        let (mut free, mut freed) = (Vec::new(), Vec::new());
        for level in starts.windows(2) {
            for [output, operands @ ..] in &mut gates[level[0] as usize..level[1] as usize] {
                for operand in operands {
                    let wire = *operand as usize;
                    (*operand, uses[wire]) = (place_of[wire], uses[wire] - 1);
                    freed.extend((uses[wire] == 0 && wire >= fixed).then_some(*operand));
                }
                let place = free.pop().unwrap_or(places);
                places = places.max(place + 1);
                place_of[(*output & !Self::AND) as usize] = place;
                *output = *output & Self::AND | place;
            }
            free.append(&mut freed);
        }
        (Self { gates, starts, places: places as usize }, outputs.iter().map(|&wire| place_of[wire as usize]).collect())
    }
}
