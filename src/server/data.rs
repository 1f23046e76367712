//! `DataService`: a Pulse's data root.

use proofhouse_batch::Limits;
use proofhouse_proto::v1;
use proofhouse_proto::v1::data_service_server::DataService;
use proofhouse_verifier::Backend;
use proofhouse_verifier::data::{self, BlobTooLong, DataSquare};
use tonic::{Request, Response, Status};

use super::errors::allow_request_hashes;
use super::offload::Offload;

pub struct Service {
    pub backend: Backend,
    pub hashing: Offload,
    pub limits: Limits,
}

fn too_long(error: BlobTooLong) -> Status {
    Status::invalid_argument(error.to_string())
}

#[tonic::async_trait]
impl DataService for Service {
    async fn compute_data_root(
        &self,
        request: Request<v1::ComputeDataRootRequest>,
    ) -> Result<Response<v1::ComputeDataRootResponse>, Status> {
        let (backend, blob) = (self.backend, request.into_inner().blob);
        allow_request_hashes(&self.limits, data::hashes(data::side(blob.len()).map_err(too_long)?))?;
        let roots = self.hashing.run(move |_| DataSquare::new(backend, &blob).map(|square| (&square).into()));
        Ok(Response::new(roots.await?.map_err(too_long)?))
    }
}
