//! Finding GPUs, choosing which to use, and explaining why any cannot be used.

use std::fs;

use proofhouse_gpu::{DiscoveredDevice, Fault, cuda, wgpu};

/// A GPU programming interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// NVIDIA's.
    Cuda,
    /// Vulkan or Metal.
    Wgpu,
}

impl Api {
    /// Every API, in order of preference.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::Wgpu];

    /// Its name as a backend.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        }
    }

    /// Lists its devices. If the API cannot be used, the error says what to install.
    pub fn find(self) -> Result<Vec<DiscoveredDevice>, Fault> {
        match self {
            Self::Cuda => cuda::find(),
            Self::Wgpu => wgpu::find(),
        }
    }
}

/// The vendors of the GPUs that Linux sees, whether or not a driver is installed. `None` on other systems.
pub fn gpu_vendors() -> Option<Vec<&'static str>> {
    const DISPLAY_CLASS: &str = "0x03";
    let vendor_of = |device: fs::DirEntry| {
        let read = |name| fs::read_to_string(device.path().join(name)).ok();
        read("class").filter(|class| class.starts_with(DISPLAY_CLASS))?;
        let vendors = [("0x10de", "NVIDIA"), ("0x1002", "AMD"), ("0x8086", "Intel")];
        vendors
            .into_iter()
            .find(|(number, _)| read("vendor").is_some_and(|vendor| vendor.trim() == *number))
            .map(|(_, name)| name)
    };
    cfg!(target_os = "linux").then(|| {
        let mut vendors: Vec<_> =
            fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten().filter_map(vendor_of).collect();
        // In sandboxes, and on boards without PCI, a GPU shows only as a device node.
        if vendors.is_empty() {
            let nodes = [("/dev/nvidiactl", "NVIDIA"), ("/dev/dxg", "WSL"), ("/dev/dri/renderD128", "unknown")];
            vendors.extend(
                nodes.into_iter().filter(|(node, _)| fs::exists(node).unwrap_or(false)).map(|(_, name)| name).take(1),
            );
        }
        if !vendors.contains(&"NVIDIA") && cuda::sees_a_device() {
            vendors.push("NVIDIA");
        }
        vendors
    })
}

/// The devices to use, and the reasons why others cannot be used.
#[derive(Default)]
pub struct Selection {
    /// The chosen devices, not yet opened.
    pub devices: Vec<DiscoveredDevice>,
    /// Messages for the operator about GPUs that are present but unusable.
    pub complaints: Vec<String>,
}

/// One real GPU of each model through each API, for measurements that need not be repeated on identical devices.
///
/// Each API that cannot be used gets a complaint.
pub fn one_of_each_model() -> Selection {
    let mut selection = Selection::default();
    for api in Api::ALL {
        match api.find() {
            Ok(mut devices) => {
                devices.dedup_by(|a, b| a.name == b.name);
                selection.devices.extend(devices.into_iter().filter(|device| !device.software));
            }
            Err(missing) => selection.complaints.push(format!("{}: {missing}", api.name())),
        }
    }
    selection
}

/// Chooses among the devices of the pinned API, or else among all real GPUs. `named` narrows that to these ids.
pub fn choose(pinned: Option<Api>, named: &[String]) -> Result<Selection, Fault> {
    choose_from(pinned, named, gpu_vendors().as_deref(), Api::find)
}

fn choose_from(
    pinned: Option<Api>,
    named: &[String],
    present: Option<&[&str]>,
    find: impl Fn(Api) -> Result<Vec<DiscoveredDevice>, Fault>,
) -> Result<Selection, Fault> {
    // Loading Vulkan is slow and may print warnings, so it is skipped on a machine that clearly has no GPU.
    let should_load = |api| api == Api::Cuda || !named.is_empty() || present.is_none_or(|vendors| !vendors.is_empty());
    let apis = Api::ALL.into_iter().filter(|&api| pinned.map_or(should_load(api), |pinned| pinned == api));
    let mut devices = Vec::new();
    let mut api_errors = Vec::new();
    for api in apis {
        match find(api) {
            Ok(found) => devices.extend(found),
            Err(missing) if pinned.is_some() => return Err(missing),
            Err(missing) => api_errors.push(format!("{}: {missing}", api.name())),
        }
    }

    if let Some(unknown) = named.iter().find(|&id| devices.iter().all(|device| device.id != *id)) {
        let known = devices.iter().map(|device| format!("{} is {}", device.id, device.name)).chain(api_errors);
        return Err(Fault::new(format!("there is no device {unknown}: {}", known.collect::<Vec<_>>().join("; "))));
    }
    let through_cuda = |device: &DiscoveredDevice| device.id.starts_with("cuda");
    let has_real = devices.iter().any(|device| !device.software);
    let has_cuda = devices.iter().any(through_cuda);
    devices.retain(|device| match pinned {
        _ if !named.is_empty() => named.contains(&device.id),
        Some(_) => !(device.software && has_real),
        // An NVIDIA GPU is listed by both APIs. Use it only through CUDA.
        None => !device.software && (through_cuda(device) || !has_cuda || device.vendor != cuda::VENDOR),
    });
    if pinned.is_some() && devices.is_empty() {
        return Err(Fault::new("the driver sees no device"));
    }

    let vendors = present.unwrap_or_default();
    let mut complaints = Vec::new();
    if named.is_empty() && !vendors.is_empty() && devices.iter().all(|device| device.software) {
        api_errors.push("no driver for it is loaded".into());
        complaints.push(format!(
            "a GPU ({}) is present but cannot be used: {}",
            vendors.join(", "),
            api_errors.join("; ")
        ));
    } else if pinned.is_none() && named.is_empty() && vendors.contains(&"NVIDIA") && !has_cuda {
        complaints.push(format!("an NVIDIA GPU is present but CUDA cannot be used: {}", api_errors.join("; ")));
    }
    Ok(Selection { devices, complaints })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(id: &str, vendor: u32) -> DiscoveredDevice {
        let open = Box::new(|| Err(Fault::new("not real")));
        DiscoveredDevice {
            id: id.into(),
            name: "a GPU".into(),
            driver: String::new(),
            vendor,
            software: vendor == 0,
            open,
        }
    }

    /// The chosen ids and the number of complaints, on a machine where Vulkan lists devices of these vendors.
    fn chosen(
        pinned: Option<Api>,
        named: &[&str],
        present: &[&str],
        cuda: bool,
        vulkan: &[u32],
    ) -> Result<(String, usize), Fault> {
        let find = |api| match api {
            Api::Cuda if cuda => Ok(vec![device("cuda:0", cuda::VENDOR)]),
            Api::Cuda => Err(Fault::new("no driver")),
            Api::Wgpu => {
                Ok(vulkan.iter().enumerate().map(|(index, &vendor)| device(&format!("wgpu:{index}"), vendor)).collect())
            }
        };
        let selection =
            choose_from(pinned, &named.iter().map(|id| id.to_string()).collect::<Vec<_>>(), Some(present), find)?;
        Ok((
            selection.devices.iter().map(|device| &*device.id).collect::<Vec<_>>().join(" "),
            selection.complaints.len(),
        ))
    }

    #[test]
    fn auto_takes_each_real_gpu_once_and_is_quiet_without_one() {
        assert_eq!(chosen(None, &[], &[], false, &[0]), Ok((String::new(), 0)));
        assert_eq!(
            chosen(None, &[], &["NVIDIA", "AMD"], true, &[cuda::VENDOR, 0x1002, 0]),
            Ok(("cuda:0 wgpu:1".into(), 0))
        );
    }

    #[test]
    fn a_gpu_that_cannot_be_used_gets_a_complaint() {
        assert_eq!(chosen(None, &[], &["AMD"], false, &[0]), Ok((String::new(), 1)));
        assert_eq!(chosen(None, &[], &["NVIDIA"], false, &[cuda::VENDOR]), Ok(("wgpu:0".into(), 1)));
        assert_eq!(chosen(Some(Api::Wgpu), &[], &["AMD"], false, &[0]), Ok(("wgpu:0".into(), 1)));
    }

    #[test]
    fn a_pinned_api_or_named_devices_override_the_automatic_choice() {
        assert_eq!(chosen(Some(Api::Wgpu), &[], &[], false, &[0]), Ok(("wgpu:0".into(), 0)));
        assert_eq!(chosen(Some(Api::Wgpu), &[], &["AMD"], true, &[0, 0x1002]), Ok(("wgpu:1".into(), 0)));
        assert_eq!(chosen(None, &["wgpu:0"], &["NVIDIA"], true, &[cuda::VENDOR]), Ok(("wgpu:0".into(), 0)));
        assert_eq!(chosen(Some(Api::Cuda), &[], &[], false, &[0]), Err(Fault::new("no driver")));
        assert!(chosen(None, &["cuda:1"], &[], true, &[]).unwrap_err().cause.contains("cuda:0 is a GPU"));
    }
}
