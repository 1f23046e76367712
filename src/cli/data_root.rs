//! `proofhouse data-root`.

use std::path::PathBuf;

use anyhow::Result;
use proofhouse_proto::v1;
use proofhouse_proto::v1::data_service_client::DataServiceClient;
use proofhouse_verifier::data::{self, DataSquare};
use serde_json::json;

use super::remote::{OptionalServer, Server, server_error};
use super::report::{print, print_json};
use super::{Context, Status, io};

#[derive(clap::Args)]
pub struct Args {
    /// The Pulse's published body, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    server: OptionalServer,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let server = args.server.chosen()?;
    let blob = io::read(&args.file)?;
    data::side(blob.len())?;
    let v1::ComputeDataRootResponse { data_root, k, row_roots, column_roots } = match server {
        Some(server) => context.runtime()?.block_on(ask(&server, blob))?,
        None => (&DataSquare::new(context.backend, &blob)?).into(),
    };
    if context.json {
        let [row_roots, column_roots] =
            [row_roots, column_roots].map(|roots| Vec::from_iter(roots.iter().map(hex::encode)));
        print_json(
            &json!({ "data_root": hex::encode(data_root), "k": k, "row_roots": row_roots, "column_roots": column_roots }),
        )?;
    } else {
        print(hex::encode(data_root))?;
    }
    Ok(Status::Valid)
}

async fn ask(server: &Server, blob: Vec<u8>) -> Result<v1::ComputeDataRootResponse> {
    let ask = |connection| async {
        DataServiceClient::new(connection).compute_data_root(v1::ComputeDataRootRequest { blob: blob.clone() }).await
    };
    let answer = server.connect().await?.call(ask).await;
    Ok(answer.map_err(server_error)?.into_inner())
}
