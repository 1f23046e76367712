//! A prover with its own checks bypassed. Each cheat is honest but for one thing, and names the one check of the
//! verifier that it must fail: without that check, its proof would be accepted.

mod guards;
mod messages;
mod openings;
mod signatures;
mod simulator;
mod trees;
mod witnesses;

use std::ops::ControlFlow;

use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use proofhouse_ledger::PathEvidence;
use proofhouse_protocol::circuit::Circuit;
use proofhouse_protocol::header::{Header, digest};
use proofhouse_protocol::layout::Layout;
use proofhouse_protocol::segments::Segments;
use proofhouse_protocol::task::Task;
use proofhouse_protocol::{evidence, hints};
use proofhouse_proving_kernels::States;
use proofhouse_verifier::{Backend, Check, Claim, Digest};

use crate::engine::plain::PlainLayers;
use crate::engine::{Cells, Committed, Layers, OnCpu, OpeningOnCpu, PackedLayers, Writer, prove_chips, reduce};
use crate::prove::write_hints;
use crate::records::Records;
use crate::{Prover, witness};

/// Claims, and the witness that a prover brings for them.
#[derive(Clone)]
struct Forgery {
    claims: Vec<Claim>,
    hints: Vec<u8>,
    /// The statement that the claims give.
    layout: Layout,
    cells: Vec<Digest>,
    /// What the chips' cells come from.
    records: Records,
    /// The wiring that the input states really follow.
    wiring: Circuit,
    /// The cells that are really committed, if not `cells`.
    committed: Option<Vec<Digest>>,
    /// The cells that the chips really run on, likewise.
    seen_by_chips: Option<Vec<Digest>>,
    lie_at: Option<usize>,
}

impl Forgery {
    fn honest(checks: &[Check]) -> Self {
        let (claims, mut hints): (Vec<_>, _) = (checks.iter().flat_map(Check::claim).collect(), Vec::new());
        let signatures: Vec<_> =
            checks.iter().flat_map(|check| write_hints(Backend::detect(), check, &mut hints).unwrap()).collect();
        let tasks = hints::tasks(&claims, &mut hints.as_slice()).unwrap();
        let tasks = Segments::new(&tasks, 24).unwrap().next(|_, _| Err(())).unwrap().unwrap();
        let evidence: Vec<_> = checks.iter().flat_map(|check| evidence::paths(check).unwrap()).collect();
        let mut forgery = Self::of(claims, hints, &tasks, &evidence);
        forgery.records = Records::of_segment(Backend::detect(), &tasks, &signatures);
        forgery.records.fill(Backend::detect(), &forgery.wiring, &mut forgery.cells);
        forgery
    }

    /// The honest witness for some tasks, which need not be those that the claims and hints give.
    fn of(claims: Vec<Claim>, hints: Vec<u8>, tasks: &[Task], evidence: &[PathEvidence<'_>]) -> Self {
        let layout = Layout::new(tasks);
        let cells = witness::cells(Backend::detect(), &layout, tasks, &mut evidence.iter());
        Self::new(claims, hints, layout, cells)
    }

    fn new(claims: Vec<Claim>, hints: Vec<u8>, layout: Layout, cells: Vec<Digest>) -> Self {
        let (wiring, records) = (layout.circuit.clone(), Records::default());
        Self { claims, hints, wiring, layout, cells, records, committed: None, seen_by_chips: None, lie_at: None }
    }

    /// Changes the claims, and with them the statement, but not the witness.
    fn claim(&mut self, change: impl FnOnce(&mut Vec<Claim>)) {
        change(&mut self.claims);
        self.layout = Layout::new(&hints::tasks(&self.claims, &mut self.hints.as_slice()).unwrap());
    }

    fn inputs(&self) -> States {
        States::of_inputs(Backend::detect(), &self.wiring.live_inputs(), &self.cells)
    }

    fn prove_with(&self, layers: impl Layers) -> Vec<u8> {
        self.prove_on(layers, &OnCpu(Backend::detect(), &self.cells))
    }

    fn prove_on(&self, layers: impl Layers, passes: &impl Cells) -> Vec<u8> {
        let circuit = &self.layout.circuit;
        let mut writer = Writer::new(Header { segment_bits: 24, claims: digest(&self.claims) });
        writer.message(&self.hints);
        writer.lie_at = self.lie_at;
        let cells = self.committed.as_ref().unwrap_or(&self.cells);
        let opening = |word_variables| OpeningOnCpu::boxed(Backend::detect(), cells, word_variables);
        let committed = Committed::new(cells.len(), circuit.cell_variables(), opening, &mut writer);
        let watch = &mut |_| ControlFlow::Continue(());
        let chips = prove_chips(
            (Backend::detect(), None),
            circuit,
            self.seen_by_chips.as_ref().unwrap_or(&self.cells),
            &mut writer,
            watch,
        )
        .continue_value()
        .unwrap();
        let point = reduce(circuit, passes, chips, layers, &mut writer, watch);
        committed.open(&point.continue_value().unwrap(), &mut writer);
        writer.proof
    }

    fn prove(&self) -> Vec<u8> {
        self.prove_with(PackedLayers::new(self.inputs()))
    }

    fn verify(&self, proof: Vec<u8>) -> Result<(), ProofError> {
        proofhouse_format1::verify(&self.claims.as_slice(), &proof)
    }

    fn verdict(&self) -> Result<(), ProofError> {
        self.verify(self.prove())
    }
}

/// Makes every linked cell what the wiring computes, so that only the wiring is wrong.
fn settle(wiring: &Circuit, cells: &mut [Digest]) {
    loop {
        let mut states = States::of_inputs(Backend::detect(), &wiring.live_inputs(), cells);
        states.permute();
        let before = cells.to_vec();
        for port in &wiring.outputs {
            for (row, cell) in port.links.iter().flat_map(|links| links.pairs()) {
                let output: Vec<u8> = (0..25).flat_map(|lane| states.lane(row, lane).to_le_bytes()).collect();
                cells[cell][..port.window.len()].copy_from_slice(&output[port.window.clone()]);
            }
        }
        if before == cells {
            return;
        }
    }
}

#[test]
fn every_backend_and_thread_count_gives_the_plain_provers_bytes() {
    let mut workload = Workload::new(1);
    // One block; then three, which leaves a quarter of the hypercube as padding.
    for checks in
        [vec![workload.chain(1)], vec![workload.typical_jump(700), workload.walk(450), workload.storage(5, 2, 300)]]
    {
        let honest = Forgery::honest(&checks);
        let plain = honest.prove_with(PlainLayers::new(&honest.inputs()));
        for (backend, threads) in Backend::available().flat_map(|backend| [(backend, 1), (backend, 2), (backend, 5)]) {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let bundle = pool.install(|| Prover::new(backend, 1 << 40).prove(&checks)).unwrap();
            assert!(bundle.proof() == plain, "{backend} on {threads} threads");
        }
    }
}
