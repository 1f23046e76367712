//! The witness: cells from the host, and the states that they give.

use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{BLOCK_ROWS, Inputs};

use super::layout::ScratchAllocator;
use super::segment::Segment;

const STEP: &str = "witness";

impl Segment<'_> {
    pub(super) fn load(&mut self, inputs: &Inputs<'_>, cells: &[Digest]) {
        self.free = ScratchAllocator::new(self.allocated.scratch);
        let planes = self.free.planes(8, cells.len().next_multiple_of(BLOCK_ROWS));
        let states = self.free.planes(50, inputs.rows);
        let piece = self.piece(8);
        self.cells = planes;
        self.cell_count = cells.len();
        self.states = states;
        for (index, cells) in cells.chunks(piece).enumerate() {
            let lanes = cells.as_flattened().as_chunks().0;
            self.launch(STEP, 0, |launch| {
                let records = launch.fill(lanes.len(), |lane| u64::from_le_bytes(lanes[lane]));
                let pass = launch.pass("store_records", 8 * cells.len()).planes(planes).word(index * piece);
                pass.word(8).word(cells.len()).word(records);
            });
        }

        self.launch(STEP, 0, |launch| launch.clear(states));
        for (rows, constant) in inputs.constants.iter().filter(|(rows, _)| !rows.is_empty()) {
            assert!(rows.end <= inputs.rows, "a constant is for rows that exist");
            self.launch(STEP, 0, |launch| {
                let constant: [u32; 50] = bytemuck::cast(*constant);
                launch.pass("add_constant", rows.len()).planes(states).word(rows.start).words(&constant);
            });
        }
        for port in inputs.ports {
            assert!(port.window.len() <= 32 && port.window.end <= 200, "a window is within a cell and a state");
            Self::check_links(&port.links, inputs.rows, cells.len());
            self.for_links(STEP, &port.links, |launch, runs, links| {
                let pass = launch.pass("link_input", links).planes(states).planes(planes);
                pass.word(port.window.start).word(port.window.len()).runs(runs);
            });
        }
        self.launch(STEP, 0, |launch| _ = launch.pass("permute_rows", inputs.rows).planes(states));
    }
}
