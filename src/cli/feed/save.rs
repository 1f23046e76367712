//! Verifying a server's bundle, and writing it.

use std::path::Path;

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use proofhouse_proto::v1;
use proofhouse_verifier::VerifiedBundle;
use prost::Message;
use serde_json::json;

use crate::cli::Context;
use crate::cli::io::NewFile;
use crate::cli::report::{print, print_json};

pub fn save(bundle: &v1::Bundle, file: NewFile, path: &Path, context: &Context) -> Result<VerifiedBundle> {
    let (sequence, claims, proof_bytes) = (bundle.sequence, bundle.claims.len(), bundle.proof.len());
    let verified = bundle
        .clone()
        .verify()
        .map_err(|verdict| anyhow!("the server's bundle {sequence} fails: {}", verdict.reason()))?;
    file.write(&bundle.encode_to_vec())?;
    let path = path.display().to_string();
    if context.json {
        print_json(&json!({ "bundle": path, "sequence": sequence, "claims": claims, "proof_bytes": proof_bytes }))?;
    } else {
        print(format!("{path}: bundle {sequence}, {claims} claims in a proof of {}", ByteSize(proof_bytes as u64)))?;
    }
    Ok(verified)
}
