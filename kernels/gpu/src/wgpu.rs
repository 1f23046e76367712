//! GPUs of any vendor, through wgpu on Vulkan or Metal.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock, mpsc};

use parking_lot::Mutex;
use wgpu::{BufferUsages, MapMode};
use zeroize::Zeroizing;

use crate::device::wipe;
use crate::proofs::layout::DISPATCH_WIDTH;
use crate::{
    Device, DiscoveredDevice, Fault, FaultKind, Features, Footprint, LaunchPlan, Output, Pass, Program, Slot, source,
};

/// The alignment of each pass's parameters, in bytes. No device requires more.
const PARAMS_STRIDE: usize = 256;
/// The number of passes whose parameters are uploaded together.
const PARAMS_COUNT: usize = 64;
/// The size of a verdict buffer. wgpu cannot report a device's memory, so this is half of what every device can bind.
const BUFFER_BYTES: u64 = 64 << 20;
/// Vulkan has this. Where it is missing, a barrier alone makes writes visible.
const COHERENT: wgpu::Features = wgpu::Features::MEMORY_DECORATION_COHERENT;

fn adapters() -> Vec<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
}

/// Lists the adapters. If there are none, the error says what to install.
pub fn find() -> Result<Vec<DiscoveredDevice>, Fault> {
    let found = |(index, adapter): (usize, wgpu::Adapter)| {
        let info = adapter.get_info();
        DiscoveredDevice {
            id: format!("wgpu:{index}"),
            name: info.name.clone(),
            driver: format!("{:?}, {} {}", info.backend, info.driver, info.driver_info),
            vendor: info.vendor,
            software: info.device_type == wgpu::DeviceType::Cpu,
            open: Box::new(move || {
                // An adapter yields only one device, so reopening a lost device needs a new adapter.
                let adapter = adapters().into_iter().nth(index).filter(|adapter| adapter.get_info() == info);
                Ok(Box::new(Wgpu::open(&adapter.ok_or(Fault::new("the adapter is gone"))?)?))
            }),
        }
    };
    let found: Vec<_> = adapters().into_iter().enumerate().map(found).collect();
    if found.is_empty() {
        return Err(Fault::new(
            "there is no Vulkan device: install the Vulkan loader (libvulkan1) and the GPU's Vulkan driver",
        ));
    }
    Ok(found)
}

fn fault(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("wgpu reports: {error}"))
}

type Kernels = Arc<HashMap<&'static str, wgpu::ComputePipeline>>;

#[derive(Clone)]
struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    bindings: wgpu::BindGroupLayout,
    /// For each [`Program`].
    kernels: Arc<[OnceLock<Kernels>; 2]>,
    /// The first error. wgpu reports most out of band, and would otherwise panic.
    failure: Arc<Mutex<Option<Fault>>>,
}

impl Wgpu {
    fn open(adapter: &wgpu::Adapter) -> Result<Self, Fault> {
        let required_features = adapter.features() & COHERENT;
        let wanted =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).map_err(fault)?;
        let failure = Arc::new(Mutex::new(None));
        let on_error = failure.clone();
        let on_loss = failure.clone();
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.lock().get_or_insert(fault(error))));
        device.set_device_lost_callback(move |_, cause| {
            _ = on_loss.lock().get_or_insert(fault(format!("the device is lost: {cause}")))
        });

        let storage = |read_only| wgpu::BufferBindingType::Storage { read_only };
        let types = [wgpu::BufferBindingType::Uniform, storage(true), storage(false), storage(false)];
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        let bindings =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let wgpu = Self { device, queue, bindings, kernels: Arc::default(), failure };
        wgpu.health().map(|()| wgpu)
    }

    fn compile(&self, program: Program) -> Kernels {
        let Self { device, bindings, .. } = self;
        let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(bindings)], ..Default::default() };
        let layout = device.create_pipeline_layout(&layout);
        let module = |source: String| {
            device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(source.into()),
            })
        };
        let (plain, coherent) =
            (module(source::wgsl(program)), LazyCell::new(|| module(source::coherent_wgsl(program))));
        let compile = |name| {
            let needs_coherence = Program::is_phased(name) && device.features().contains(COHERENT);
            let kernel = wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&layout),
                module: if needs_coherence { &coherent } else { &plain },
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            };
            (name, device.create_compute_pipeline(&kernel))
        };
        Arc::new(program.wgsl_entry_points().into_iter().map(compile).collect())
    }

    fn new_slot(&self, program: Program) -> WgpuSlot {
        WgpuSlot {
            wgpu: self.clone(),
            program,
            kernels: self.kernels[program as usize].get_or_init(|| self.compile(program)).clone(),
            packed: Zeroizing::default(),
            params: self.buffer(PARAMS_COUNT * PARAMS_STRIDE / 4, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
            buffers: None,
        }
    }

    fn health(&self) -> Result<(), Fault> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    fn buffer(&self, words: usize, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes(words),
            usage,
            mapped_at_creation: false,
        })
    }

    fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Option<wgpu::SubmissionIndex> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()])
    }

    /// Waits for the submission `after`, maps the buffer, and calls `access` while it is mapped.
    fn mapped<T>(
        &self,
        part: wgpu::BufferSlice<'_>,
        mode: MapMode,
        after: &Option<wgpu::SubmissionIndex>,
        access: impl FnOnce() -> Result<T, wgpu::MapRangeError>,
    ) -> Result<T, Fault> {
        let (sender, receiver) = mpsc::channel();
        part.map_async(mode, move |mapped| _ = sender.send(mapped));
        self.device.poll(wgpu::PollType::Wait { submission_index: after.clone(), timeout: None }).map_err(fault)?;
        // Another slot's poll may be the one that runs the callback.
        receiver.recv().map_err(fault)?.map_err(fault)?;
        let accessed = access().map_err(fault);
        part.buffer().unmap();
        accessed
    }
}

fn bytes(words: usize) -> u64 {
    4 * words as u64
}

impl Device for Wgpu {
    fn features(&self) -> Features {
        Features::default()
    }

    fn capacity(&self, program: Program) -> Footprint {
        let limits = self.device.limits();
        // Kernels address a buffer with 32-bit byte offsets.
        let bindable = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into());
        let [words, most] = [bindable.min(BUFFER_BYTES), bindable].map(|bytes| bytes as usize / 16 * 4);
        let threads = program.workgroup() as usize * DISPATCH_WIDTH;
        match program {
            Program::Verdicts => Footprint { input: words, scratch: words, output: words, threads },
            Program::Proofs if limits.max_compute_invocations_per_workgroup < program.workgroup() => {
                Footprint::default()
            }
            Program::Proofs => Footprint { input: words, scratch: most, output: words, threads: 1 << 31 },
        }
    }

    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault> {
        let slot = self.new_slot(program);
        self.health().map(|()| Box::new(slot) as _)
    }
}

struct WgpuSlot {
    wgpu: Wgpu,
    program: Program,
    kernels: Kernels,
    packed: Zeroizing<Vec<u32>>,
    params: wgpu::Buffer,
    buffers: Option<Buffers>,
}

/// The staging buffers are our own, since those behind `Queue::write_buffer` cannot be wiped.
struct Buffers {
    size: Footprint,
    upload: wgpu::Buffer,
    /// Input, scratch and output.
    storage: [wgpu::Buffer; 3],
    download: wgpu::Buffer,
    bound: wgpu::BindGroup,
    /// The last submission that used these buffers.
    submitted: Option<wgpu::SubmissionIndex>,
}

impl WgpuSlot {
    fn allocate(&self, size: Footprint) -> Result<Buffers, Fault> {
        let wgpu = &self.wgpu;
        let scope = wgpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let storage = [size.input, size.scratch, size.output].map(|words| wgpu.buffer(words, usage));
        let upload = wgpu.buffer(size.input, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let download = wgpu.buffer(size.output, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        if let Some(error) = pollster::block_on(scope.pop()) {
            return Err(Fault { kind: FaultKind::OutOfMemory, ..fault(error) });
        }
        let params = wgpu::BufferBinding { buffer: &self.params, offset: 0, size: wgpu::BufferSize::new(16) };
        let resources = [wgpu::BindingResource::Buffer(params)]
            .into_iter()
            .chain(storage.iter().map(wgpu::Buffer::as_entire_binding));
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let bound = wgpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &wgpu.bindings,
            entries: &entries,
        });
        Ok(Buffers { size, upload, storage, download, bound, submitted: wgpu.queue.submit([]) })
    }

    fn submit(&self, plan: &LaunchPlan, buffers: &Buffers) -> Option<wgpu::SubmissionIndex> {
        let (need, [input, _, output]) = (plan.footprint, &buffers.storage);
        self.wgpu.submit(|encoder| encoder.copy_buffer_to_buffer(&buffers.upload, 0, input, 0, bytes(need.input)));
        for passes in plan.passes.chunks(PARAMS_COUNT) {
            self.submit_passes(passes, buffers);
        }
        self.wgpu.submit(|encoder| encoder.copy_buffer_to_buffer(output, 0, &buffers.download, 0, bytes(need.output)))
    }

    /// Each pass is a submission of its own, since a display driver's watchdog times whole submissions.
    fn submit_passes(&self, passes: &[Pass], buffers: &Buffers) {
        let mut params = vec![0; passes.len() * PARAMS_STRIDE];
        for (pass, params) in passes.iter().zip(params.chunks_mut(PARAMS_STRIDE)) {
            params[..16].copy_from_slice(bytemuck::bytes_of(&pass.params));
        }
        // The queue orders this write after the passes that were submitted before it.
        self.wgpu.queue.write_buffer(&self.params, 0, &params);
        for (index, pass) in passes.iter().enumerate() {
            self.wgpu.submit(|encoder| {
                let mut compute = encoder.begin_compute_pass(&Default::default());
                compute.set_pipeline(&self.kernels[pass.kernel]);
                compute.set_bind_group(0, &buffers.bound, &[(index * PARAMS_STRIDE) as u32]);
                let workgroups = pass.params[0].div_ceil(self.program.workgroup());
                let width = DISPATCH_WIDTH as u32;
                compute.dispatch_workgroups(workgroups.min(width), workgroups.div_ceil(width), 1);
            });
        }
    }

    fn upload(&self, words: usize, buffers: &Buffers) -> Result<(), Fault> {
        let part = buffers.upload.slice(..bytes(words));
        let packed = &self.packed[..words];
        self.wgpu.mapped(part, MapMode::Write, &buffers.submitted, || {
            part.get_mapped_range_mut().map(|mut view| view.copy_from_slice(bytemuck::cast_slice(packed)))
        })
    }

    fn launch(&self, plan: &LaunchPlan, buffers: &mut Buffers) -> Result<Output, Fault> {
        self.upload(plan.footprint.input, buffers)?;
        buffers.submitted = self.submit(plan, buffers);
        self.wgpu.health()?;
        let part = buffers.download.slice(..bytes(plan.footprint.output));
        self.wgpu.mapped(part, MapMode::Read, &buffers.submitted, || {
            Ok(Output { words: bytemuck::pod_collect_to_vec(&part.get_mapped_range()?), secret: plan.secret })
        })
    }

    /// Zeroes every buffer that the launch used, even if an earlier step failed.
    fn wipe(&mut self, need: Footprint, buffers: &mut Buffers) -> Result<(), Fault> {
        wipe(&mut self.packed[..need.input]);
        let staged = self.upload(need.input, buffers);
        let used =
            buffers.storage.iter().chain([&buffers.download]).zip([need.input, need.scratch, need.output, need.output]);
        buffers.submitted = self.wgpu.submit(|encoder| {
            for (buffer, words) in used {
                encoder.clear_buffer(buffer, 0, Some(bytes(words)));
            }
        });
        staged
    }
}

impl Slot for WgpuSlot {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        let size = needed.rounded(self.allocated(), self.wgpu.capacity(self.program));
        self.buffers = None;
        self.buffers = Some(self.allocate(size)?);
        self.packed = vec![0; size.input].into();
        self.wgpu.health()
    }

    fn allocated(&self) -> Footprint {
        self.buffers.as_ref().map(|buffers| buffers.size).unwrap_or_default()
    }

    fn input(&mut self) -> &mut [u32] {
        &mut self.packed
    }

    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        let mut buffers = self.buffers.take().expect("the buffers were reserved");
        let output = self.wgpu.health().and_then(|()| self.launch(plan, &mut buffers));
        let wiped = if plan.secret { self.wipe(plan.footprint, &mut buffers) } else { Ok(()) };
        self.buffers = Some(buffers);
        wiped.and(self.wgpu.health()).and(output)
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::Backend;
    use proofhouse_kernels::keccak::{Chain, Stretch};

    use super::*;
    use crate::kernels::{Kernel, Nonce, Packer, Walks, layout};

    #[test]
    fn a_seed_is_left_in_no_buffer() {
        let Some(adapter) = adapters().into_iter().next() else { return crate::skipped("there is no Vulkan device") };
        let wgpu = Wgpu::open(&adapter).unwrap();
        let walks = Walks::revealed(Chain { prefix: [1; 18] });
        let seeds = [Stretch { start: &[7; 32], leg: 2000, legs: 1 }];
        let footprint =
            walks.footprint(seeds[0]).unwrap() + Footprint { input: layout::RECORDS, ..Footprint::default() };
        for secret in [false, true] {
            let mut slot = wgpu.new_slot(Program::Verdicts);
            slot.reserve(footprint).unwrap();
            let mut packer = Packer::new(Backend::PORTABLE, slot.input(), Nonce(1));
            walks.pack(Backend::PORTABLE, &seeds, &mut packer);
            let (passes, checksum) = packer.finish(footprint.output);
            let footprint = Footprint { output: footprint.output + checksum.words, ..footprint };
            slot.run(&LaunchPlan { footprint, passes, secret, polling: Default::default() }).unwrap();

            let Buffers { upload, storage, download, .. } = slot.buffers.as_ref().unwrap();
            for buffer in [download, upload].into_iter().chain(storage) {
                let mut encoder = wgpu.device.create_command_encoder(&Default::default());
                if buffer != download {
                    encoder.copy_buffer_to_buffer(buffer, 0, download, 0, download.size());
                }
                let part = download.slice(..);
                let copied = wgpu.queue.submit([encoder.finish()]);
                let zeroed = wgpu.mapped(part, MapMode::Read, &copied, || {
                    Ok(part.get_mapped_range()?.iter().all(|&byte| byte == 0))
                });
                assert_eq!((zeroed, slot.packed.iter().all(|&word| word == 0)), (Ok(secret), secret));
            }
        }
    }
}
