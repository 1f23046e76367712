//! The verifier's verdicts on what the cheats make. If `PROOFHOUSE_CHEATS` names a folder, each proof is also written there
//! under the name of the check that it fails, for the second verifier to agree with.

use std::path::Path;
use std::{env, fs};

use proofhouse_kernels::binary::Gf192;
use proofhouse_ledger::Claim;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_proto::v1;
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::verify::Verified;
use proofhouse_protocol::{Failure, proof};
use prost::Message;

use crate::Plan;

fn keep(outcome: &str, kind: &str, bytes: impl FnOnce() -> Vec<u8>) {
    let Some(folder) = env::var_os("PROOFHOUSE_CHEATS") else { return };
    let bytes = bytes();
    fs::create_dir_all(&folder).unwrap();
    fs::write(Path::new(&folder).join(format!("{outcome}.{}.{kind}", hex::encode(&sha3_256(&bytes)[..8]))), bytes)
        .unwrap();
}

pub(super) fn name<T>(verdict: &Result<T, Failure>) -> &'static str {
    verdict.as_ref().map_or_else(Failure::check, |_| "valid")
}

pub(super) fn on_proof(claims: &[Claim], proof: &[u8]) -> Result<(), Failure> {
    let verdict = proof::verify(&claims, proof);
    let claims = claims.iter().map(Into::into);
    let bundle = || v1::Bundle { claims: claims.collect(), proof: proof.into(), ..Default::default() }.encode_to_vec();
    keep(name(&verdict), "bundle", bundle);
    verdict
}

pub(super) fn on_malformed(bundle: &v1::Bundle) -> &'static str {
    keep("malformed", "bundle", || bundle.encode_to_vec());
    "malformed"
}

pub(super) fn on_top(plan: &Plan, top: &[u8]) -> Result<(), Failure> {
    on_proof(&plan.claims, &proof::assemble(&plan.members, top))
}

pub(super) fn on_piece(role: Role, piece: &[u8]) -> Result<Verified<Gf192>, Failure> {
    let verdict = proof::verify_piece(role, piece);
    match role {
        Role::LoneLeaf(_) => {}
        _ => keep(name(&verdict), &format!("{role:?}").to_lowercase(), || piece.into()),
    }
    verdict
}
