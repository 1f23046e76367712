//! One stream with its buffers, and a launch on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg, sys};

use super::pinned::Pinned;
use crate::device::wipe;
use crate::watchdog::poll;
use crate::{Fault, Footprint, LaunchPlan, Output, Program, Slot};

/// A program's loaded kernels, by entry point.
pub(super) type Kernels = Arc<HashMap<&'static str, CudaFunction>>;

pub(super) struct CudaSlot {
    kernels: Kernels,
    program: Program,
    capacity: Footprint,
    stream: Arc<CudaStream>,
    buffers: Option<Buffers>,
}

struct Buffers {
    size: Footprint,
    upload: Pinned,
    input: CudaSlice<u32>,
    scratch: CudaSlice<u32>,
    output: CudaSlice<u32>,
    download: Pinned,
}

impl CudaSlot {
    pub fn new(kernels: Kernels, program: Program, capacity: Footprint, stream: Arc<CudaStream>) -> Self {
        Self { kernels, program, capacity, stream, buffers: None }
    }

    /// Queues the whole launch. The host's buffers are in use until the stream is synchronized.
    fn enqueue(&self, plan: &LaunchPlan, buffers: &mut Buffers) -> Result<(), Fault> {
        let need = plan.footprint;
        let Buffers { upload, input, scratch, output, download, .. } = buffers;
        self.stream.memcpy_htod(&upload.words()[..need.input], input)?;
        for pass in &plan.passes {
            let workgroup = self.program.workgroup();
            let grid_dim = (pass.params[0].div_ceil(workgroup), 1, 1);
            let block_dim = (workgroup, 1, 1);
            let mut launch = self.stream.launch_builder(&self.kernels[pass.kernel]);
            launch.arg(&pass.params).arg(&*input).arg(&mut *scratch).arg(&mut *output);
            // SAFETY: these are the arguments that `KERNEL` declares, and a kernel stays within its plan's footprint.
            unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }?;
        }
        Ok(self.stream.memcpy_dtoh(&output.slice(..need.output), &mut download.words()[..need.output])?)
    }

    fn enqueue_wipe(&self, need: Footprint, buffers: &mut Buffers) -> Result<(), Fault> {
        for (buffer, words) in
            [(&mut buffers.input, need.input), (&mut buffers.scratch, need.scratch), (&mut buffers.output, need.output)]
        {
            self.stream.memset_zeros(&mut buffer.slice_mut(..words.max(1)))?;
        }
        Ok(())
    }

    fn wait(&self, polling: Duration) -> Result<(), Fault> {
        // SAFETY: the stream is alive, and queueing the launch made its context current on this thread.
        let status = || unsafe { sys::cuStreamQuery(self.stream.cu_stream()) };
        let ended = poll(polling, || Some(status()).filter(|&it| it != sys::CUresult::CUDA_ERROR_NOT_READY));
        Ok(ended.map_or_else(|| self.stream.synchronize(), sys::CUresult::result)?)
    }
}

impl Slot for CudaSlot {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        // Pinning memory stalls every stream, so a slot for verdicts never grows.
        let size = if self.program == Program::Verdicts {
            self.capacity
        } else {
            needed.rounded(self.allocated(), self.capacity)
        };
        // Freed first, so that the old and the new never coexist.
        self.buffers = None;
        let input = self.stream.alloc_zeros(size.input);
        let scratch = self.stream.alloc_zeros(size.scratch);
        let output = self.stream.alloc_zeros(size.output);
        let upload = Pinned::new(self.stream.context(), size.input);
        let download = Pinned::new(self.stream.context(), size.output);
        self.buffers = Some(Buffers {
            size,
            upload: upload?,
            input: input?,
            scratch: scratch?,
            output: output?,
            download: download?,
        });
        Ok(())
    }

    fn allocated(&self) -> Footprint {
        self.buffers.as_ref().map(|buffers| buffers.size).unwrap_or_default()
    }

    fn input(&mut self) -> &mut [u32] {
        self.buffers.as_mut().map(|buffers| buffers.upload.words()).unwrap_or_default()
    }

    /// After an error the buffers are dropped, which wipes the pinned ones.
    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        let need = plan.footprint;
        let mut buffers = self.buffers.take().expect("the buffers were reserved");
        // The wipe and the wait happen even after an error, as part of the launch may be queued.
        let queued = self.enqueue(plan, &mut buffers);
        let wiped = if plan.secret { self.enqueue_wipe(need, &mut buffers) } else { Ok(()) };
        queued.and(wiped).and(self.wait(plan.polling))?;

        let output = Output { words: buffers.download.words()[..need.output].to_vec(), secret: plan.secret };
        if plan.secret {
            wipe(&mut buffers.upload.words()[..need.input]);
            wipe(&mut buffers.download.words()[..need.output]);
        }
        self.buffers = Some(buffers);
        Ok(output)
    }
}
