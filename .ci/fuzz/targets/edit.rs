//! Random bytes die at the first check, so each target edits something valid.

use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
pub enum Edit {
    Flip {
        at: u32,
        bits: u8,
    },
    /// Counted from the end, where a signature's hints are.
    FlipBack {
        at: u8,
        bits: u8,
    },
    Insert {
        at: u32,
        bytes: Vec<u8>,
    },
    Remove {
        at: u32,
        count: u16,
    },
}

impl Edit {
    pub fn apply(&self, to: &mut Vec<u8>) {
        let Some(last) = to.len().checked_sub(1) else { return };
        let place = |at: u32| at as usize % (last + 1);
        match self {
            Self::Flip { at, bits } => to[place(*at)] ^= bits,
            Self::FlipBack { at, bits } => to[last - place((*at).into())] ^= bits,
            Self::Insert { at, bytes } => drop(to.splice(place(*at)..place(*at), bytes.iter().copied())),
            Self::Remove { at, count } => drop(to.drain(place(*at)..to.len().min(place(*at) + usize::from(*count)))),
        }
    }
}
