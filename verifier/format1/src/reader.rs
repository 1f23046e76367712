//! Reading a proof. Whatever is read is absorbed, so no message can be used without entering the transcript.

use proofhouse_kernels::binary::Gf192;

use crate::error::{ProofError, take};
use crate::header::{Header, VERSION};
use crate::hints::Tasks;
use crate::size::SEGMENT_BITS;
use crate::transcript::Transcript;
use proofhouse_ledger::ClaimList;
use proofhouse_ledger::Digest;

pub(crate) struct Reader<'a> {
    /// What is still unread. Only the commitment takes from it directly, as Plonky3 absorbs its own messages.
    pub rest: &'a [u8],
    pub transcript: Transcript,
}

impl<'a> Reader<'a> {
    pub fn open(mut proof: &'a [u8]) -> Result<(Header, Self), ProofError> {
        let version = u32::from_le_bytes(take(&mut proof)?);
        if version != VERSION {
            return Err(ProofError::OtherVersion { found: version });
        }
        let [segment_bits] = take(&mut proof)?;
        if !SEGMENT_BITS.contains(&segment_bits) {
            return Err(ProofError::SegmentSize { found: segment_bits });
        }
        let header = Header { segment_bits, claims: take(&mut proof)? };
        Ok((header, Self { rest: proof, transcript: Transcript::new(header) }))
    }

    /// The tasks that these claims come to with the proof's hints.
    pub fn hints(&mut self, claims: &'a dyn ClaimList) -> Result<Tasks<'a>, ProofError> {
        let before = self.rest;
        let tasks = Tasks::read(claims, &mut self.rest)?;
        self.transcript.absorb(&before[..before.len() - self.rest.len()]);
        Ok(tasks)
    }

    pub fn finish(self) -> Result<(), ProofError> {
        if self.rest.is_empty() { Ok(()) } else { Err(ProofError::TrailingBytes { found: self.rest.len() }) }
    }

    fn message<const N: usize>(&mut self) -> Result<[u8; N], ProofError> {
        let message = take(&mut self.rest)?;
        self.transcript.absorb(&message);
        Ok(message)
    }

    pub fn digest(&mut self) -> Result<Digest, ProofError> {
        self.message()
    }

    pub fn element(&mut self) -> Result<Gf192, ProofError> {
        Ok(Gf192::from_bytes(&self.message()?))
    }

    /// PathBits `value = Σₓ f(x)` into `value = f(returned point)`, for `f` of degree two in each variable.
    ///
    /// A round sends c₀ and c₂ of `c₀ + c₁X + c₂X²`. Its values at 0 and 1 must sum to `value`, which fixes c₁.
    pub fn sumcheck(&mut self, value: &mut Gf192, variables: usize) -> Result<Vec<Gf192>, ProofError> {
        let round = |_| {
            let (c0, c2) = (self.element()?, self.element()?);
            Ok(self.bind(value, [c0, *value + c2, c2]))
        };
        (0..variables).map(round).collect()
    }

    /// PathBits `value = Σₓ eq(point, x)·f(x)` into `value = f(returned point)`, for `f` of degree two in each variable.
    ///
    /// A round leaves out its own `eq` factor and sends c₁ and c₂. The line through its values at 0 and 1 must pass
    /// through `value` at the point's coordinate, which fixes c₀.
    pub fn eq_sumcheck(&mut self, value: &mut Gf192, point: &[Gf192]) -> Result<Vec<Gf192>, ProofError> {
        let round = |&coordinate: &Gf192| {
            let (c1, c2) = (self.element()?, self.element()?);
            Ok(self.bind(value, [*value + coordinate * (c1 + c2), c1, c2]))
        };
        point.iter().map(round).collect()
    }

    fn bind(&mut self, value: &mut Gf192, [c0, c1, c2]: [Gf192; 3]) -> Gf192 {
        let challenge = self.transcript.challenge();
        *value = c0 + challenge * (c1 + challenge * c2);
        challenge
    }
}
