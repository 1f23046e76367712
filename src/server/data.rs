//! `DataService`: a Pulse's data root.

use std::sync::Arc;

use proofhouse_proto::v1;
use proofhouse_verifier::Backend;
use proofhouse_verifier::data::{self, BlobTooLong, DataSquare};
use tonic::Status;

use super::call::{Answer, Call, Methods};
use super::errors::allow_request_hashes;
use super::offload::Offload;
use super::replies::Encoded;

pub struct Service {
    pub backend: Backend,
    pub hashing: Offload,
}

pub fn routes(methods: Methods<Service>) -> Methods<Service> {
    methods.add("ComputeDataRoot", compute_data_root)
}

fn too_long(error: BlobTooLong) -> Status {
    Status::invalid_argument(error.to_string())
}

async fn compute_data_root(service: Arc<Service>, mut call: Call) -> Answer {
    let (request, backend) = (call.requests.only::<v1::ComputeDataRootRequest>().await?, service.backend);
    let side = data::side(request.value.blob.len()).map_err(too_long)?;
    allow_request_hashes(call.account.limits(), data::hashes(side))?;
    let roots = request.map_on(&service.hashing, move |request, _| {
        let square = DataSquare::new(backend, &request.blob).map_err(too_long)?;
        Ok(Encoded::new(&v1::ComputeDataRootResponse::from(&square)))
    });
    call.answer(roots.await?).await
}
