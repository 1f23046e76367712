//! Compiled kernels on disk: those that come with a release, and those that NVRTC made on this machine.
//!
//! A file's name identifies the program, the architecture and the source. Its contents are the format version, the
//! compiler version, the cubin, and a BLAKE3 hash of the name and those three. A file with a wrong hash is ignored.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::nvrtc::{Nvrtc, Version};
use crate::{Fault, Program, source};

const FORMAT: u8 = 1;

/// One program, for one architecture.
#[derive(Clone, Copy)]
pub struct Target {
    /// Which kernels.
    pub program: Program,
    /// Such as 90, for `sm_90`.
    pub architecture: u32,
}

/// Machine code, and the compiler that made it.
pub struct Cubin {
    /// The version of NVRTC.
    pub compiler: Version,
    /// What the driver loads.
    pub code: Vec<u8>,
}

/// `lib/proofhouse` under the prefix that the binary is installed in.
fn installed() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.parent()?.join("lib/proofhouse"))
}

fn cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("proofhouse"))
}

impl Target {
    /// The cubin on disk from the newest compiler that this driver supports.
    pub(super) fn stored(self, driver: Version) -> Option<Cubin> {
        let stored = [installed(), cache()].into_iter().flatten().filter_map(|folder| self.read(&folder));
        stored.filter(|cubin| cubin.compiler.major <= driver.major).max_by_key(|cubin| cubin.compiler)
    }

    /// The stored cubin, unless a newer NVRTC is installed. In that case the program is compiled and cached.
    pub(super) fn load(self, driver: Version) -> Result<Cubin, Fault> {
        match (self.stored(driver), Nvrtc::find(self.architecture, Some(driver))) {
            (Some(stored), Err(_)) => Ok(stored),
            (Some(stored), Ok(nvrtc)) if stored.compiler >= nvrtc.version() => Ok(stored),
            (_, nvrtc) => {
                let cubin = self.compile(nvrtc?)?;
                // A failure to cache only makes the next start slower.
                _ = cache().map(|folder| self.write(&cubin, &folder));
                Ok(cubin)
            }
        }
    }

    /// Compiles the program, ignoring any stored cubin.
    pub fn compile(self, nvrtc: &Nvrtc) -> Result<Cubin, Fault> {
        Ok(Cubin { compiler: nvrtc.version(), code: nvrtc.compile(self.program, self.architecture)?.cubin })
    }

    fn file_name(self) -> String {
        let source = blake3::hash(source::cuda(&[self.program]).as_bytes()).to_hex();
        format!("{}-sm_{}-{}.kernels", self.program.name(), self.architecture, &source[..32])
    }

    fn checksum(self, contents: &[u8]) -> blake3::Hash {
        blake3::Hasher::new().update(self.file_name().as_bytes()).update(contents).finalize()
    }

    fn read(self, folder: &Path) -> Option<Cubin> {
        let file = std::fs::read(folder.join(self.file_name())).ok()?;
        let (contents, _) = file.split_last_chunk::<32>().filter(|(contents, sum)| self.checksum(contents) == **sum)?;
        let [FORMAT, major, minor, ref code @ ..] = *contents else { return None };
        Some(Cubin { compiler: Version { major: major.into(), minor: minor.into() }, code: code.to_vec() })
    }

    /// Writes the file into this folder atomically, and returns its path.
    pub fn write(self, cubin: &Cubin, folder: &Path) -> io::Result<PathBuf> {
        let contents = [&[FORMAT, cubin.compiler.major as u8, cubin.compiler.minor as u8], &cubin.code[..]].concat();
        std::fs::create_dir_all(folder)?;
        // The default temporary file is private to its owner. This one gets the permissions of the umask.
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(&[&contents[..], self.checksum(&contents).as_bytes()].concat())?;
        let path = folder.join(self.file_name());
        file.persist(&path)?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_damaged_or_for_another_target_is_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let target = Target { program: Program::Proofs, architecture: 90 };
        let cubin = Cubin { compiler: Version { major: 13, minor: 3 }, code: b"code".into() };
        let path = target.write(&cubin, folder.path()).unwrap();
        let read = target.read(folder.path()).unwrap();
        let good = std::fs::read(&path).unwrap();
        assert_eq!((read.compiler, read.code), (cubin.compiler, cubin.code));

        let other = Target { architecture: 80, ..target };
        std::fs::write(folder.path().join(other.file_name()), &good).unwrap();
        assert!(other.read(folder.path()).is_none());
        for byte in 0..good.len() {
            let mut flipped = good.clone();
            flipped[byte] ^= 1;
            for damaged in [&flipped, &good[..byte]] {
                std::fs::write(&path, damaged).unwrap();
                assert!(target.read(folder.path()).is_none(), "byte {byte}");
            }
        }
    }
}
