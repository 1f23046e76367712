//! Which GPUs there are, which to use, and what is missing.

use std::fs;

use proofhouse_gpu::{Fault, Found, cuda, wgpu};

/// A way to drive GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// NVIDIA's.
    Cuda,
    /// Vulkan or Metal.
    Wgpu,
}

impl Api {
    /// The preferred one first.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::Wgpu];

    /// Its name as a backend.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        }
    }

    /// Its devices, or what is missing and how to get it.
    pub fn find(self) -> Result<Vec<Found>, Fault> {
        match self {
            Self::Cuda => cuda::find(),
            Self::Wgpu => wgpu::find(),
        }
    }
}

/// The makers of the GPUs that Linux sees, whether or not a driver is installed. `None` where that cannot be told.
pub fn present() -> Option<Vec<&'static str>> {
    const DISPLAY_CLASS: &str = "0x03";
    let maker = |device: fs::DirEntry| {
        let read = |name| fs::read_to_string(device.path().join(name)).ok();
        read("class").filter(|class| class.starts_with(DISPLAY_CLASS))?;
        let makers = [("0x10de", "NVIDIA"), ("0x1002", "AMD"), ("0x8086", "Intel")];
        makers
            .into_iter()
            .find(|(number, _)| read("vendor").is_some_and(|vendor| vendor.trim() == *number))
            .map(|(_, name)| name)
    };
    cfg!(target_os = "linux").then(|| {
        let mut makers: Vec<_> =
            fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten().filter_map(maker).collect();
        // Sandboxes and boards without PCI show a GPU only by its node.
        if makers.is_empty() {
            let nodes = [("/dev/nvidiactl", "NVIDIA"), ("/dev/dxg", "WSL"), ("/dev/dri/renderD128", "unknown")];
            makers.extend(
                nodes.into_iter().filter(|(node, _)| fs::exists(node).unwrap_or(false)).map(|(_, name)| name).take(1),
            );
        }
        if !makers.contains(&"NVIDIA") && cuda::sees_a_device() {
            makers.push("NVIDIA");
        }
        makers
    })
}

/// The devices to use, and why any GPU that is present will not be.
#[derive(Default)]
pub struct Choice {
    /// Not yet opened.
    pub devices: Vec<Found>,
    /// For the operator.
    pub complaints: Vec<String>,
}

/// Chooses among the devices of the pinned API, or else among all real GPUs. `named` narrows that to these ids.
pub fn choose(pinned: Option<Api>, named: &[String]) -> Result<Choice, Fault> {
    choose_from(pinned, named, present().as_deref(), Api::find)
}

fn choose_from(
    pinned: Option<Api>,
    named: &[String],
    present: Option<&[&str]>,
    find: impl Fn(Api) -> Result<Vec<Found>, Fault>,
) -> Result<Choice, Fault> {
    // Loading Vulkan takes time and may print, so it is left alone where there is plainly no GPU.
    let worth_asking = |api| api == Api::Cuda || !named.is_empty() || present.is_none_or(|makers| !makers.is_empty());
    let apis = Api::ALL.into_iter().filter(|&api| pinned.map_or(worth_asking(api), |pinned| pinned == api));
    let (mut devices, mut lacks) = (Vec::new(), Vec::new());
    for api in apis {
        match find(api) {
            Ok(found) => devices.extend(found),
            Err(missing) if pinned.is_some() => return Err(missing),
            Err(missing) => lacks.push(format!("{}: {missing}", api.name())),
        }
    }

    if let Some(unknown) = named.iter().find(|&id| devices.iter().all(|device| device.id != *id)) {
        let known = devices.iter().map(|device| format!("{} is {}", device.id, device.name)).chain(lacks);
        return Err(Fault::new(format!("there is no device {unknown}: {}", known.collect::<Vec<_>>().join("; "))));
    }
    let through_cuda = |device: &Found| device.id.starts_with("cuda");
    let (has_real, has_cuda) = (devices.iter().any(|device| !device.software), devices.iter().any(through_cuda));
    devices.retain(|device| match pinned {
        _ if !named.is_empty() => named.contains(&device.id),
        Some(_) => !(device.software && has_real),
        // An NVIDIA GPU shows through both APIs.
        None => !device.software && (through_cuda(device) || !has_cuda || device.vendor != cuda::VENDOR),
    });
    if pinned.is_some() && devices.is_empty() {
        return Err(Fault::new("the driver sees no device"));
    }

    let makers = present.unwrap_or_default();
    let mut complaints = Vec::new();
    if named.is_empty() && !makers.is_empty() && devices.iter().all(|device| device.software) {
        lacks.push("no driver for it is loaded".into());
        complaints.push(format!("a GPU ({}) is present but cannot be used: {}", makers.join(", "), lacks.join("; ")));
    } else if pinned.is_none() && named.is_empty() && makers.contains(&"NVIDIA") && !has_cuda {
        complaints.push(format!("an NVIDIA GPU is present but CUDA cannot be used: {}", lacks.join("; ")));
    }
    Ok(Choice { devices, complaints })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(id: &str, vendor: u32) -> Found {
        let open = Box::new(|| Err(Fault::new("not real")));
        Found { id: id.into(), name: "a GPU".into(), driver: String::new(), vendor, software: vendor == 0, open }
    }

    /// The ids chosen and the count of complaints, where Vulkan sees these makers.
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
        let choice =
            choose_from(pinned, &named.iter().map(|id| id.to_string()).collect::<Vec<_>>(), Some(present), find)?;
        Ok((choice.devices.iter().map(|device| &*device.id).collect::<Vec<_>>().join(" "), choice.complaints.len()))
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
    fn the_operator_decides() {
        assert_eq!(chosen(Some(Api::Wgpu), &[], &[], false, &[0]), Ok(("wgpu:0".into(), 0)));
        assert_eq!(chosen(Some(Api::Wgpu), &[], &["AMD"], true, &[0, 0x1002]), Ok(("wgpu:1".into(), 0)));
        assert_eq!(chosen(None, &["wgpu:0"], &["NVIDIA"], true, &[cuda::VENDOR]), Ok(("wgpu:0".into(), 0)));
        assert_eq!(chosen(Some(Api::Cuda), &[], &[], false, &[0]), Err(Fault::new("no driver")));
        assert!(chosen(None, &["cuda:1"], &[], true, &[]).unwrap_err().cause.contains("cuda:0 is a GPU"));
    }
}
