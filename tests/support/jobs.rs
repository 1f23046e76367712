//! Jobs on a server, and the account that a feed must give of them.

use std::time::Duration;

use proofhouse_proto::Client;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_verifier::Check;
use tonic::transport::Channel;

use super::Server;

pub type Service = ProveServiceClient<Channel>;

pub fn service(server: &Server) -> Service {
    ProveServiceClient::new(Client::endpoint(&server.address).unwrap().connect_lazy())
}

pub fn job(id: &str, checks: &[Check]) -> v1::SubmitJobRequest {
    v1::SubmitJobRequest { job_id: id.into(), checks: checks.iter().map(Into::into).collect(), ..Default::default() }
}

pub async fn watch_until(service: &mut Service, id: &str, state: JobState) -> v1::Job {
    first_change(service, id, |job| job.state() == state).await
}

pub async fn first_change(service: &mut Service, id: &str, is_it: impl Fn(&v1::Job) -> bool) -> v1::Job {
    let request = v1::WatchJobRequest { job_id: id.into(), ..Default::default() };
    let mut changes = service.watch_job(request).await.unwrap().into_inner();
    let mut last = None;
    loop {
        let change = tokio::time::timeout(Duration::from_secs(120), changes.message()).await.expect("the job is stuck");
        let job = change.unwrap().unwrap_or_else(|| panic!("job {id} ended as {last:?}")).job.unwrap();
        last = Some((job.state(), job.error.clone()));
        if is_it(&job) {
            return job;
        }
    }
}

/// Waits for jobs of one check each. Each is in the default feed once, where it says; the feed has no gap, and verifies.
/// Returns how many claims the feed has.
pub async fn audit(service: &mut Service, jobs: &[(String, Check)]) -> usize {
    let mut places = Vec::new();
    for (id, _) in jobs {
        places.push(watch_until(service, id, JobState::Done).await);
    }
    let latest = service.get_feed(v1::GetFeedRequest::default()).await.unwrap().into_inner().latest_sequence;
    let request = v1::SubscribeRequest { from_sequence: 1, ..Default::default() };
    let (mut feed, mut bundles) = (service.subscribe(request).await.unwrap().into_inner(), Vec::new());
    for sequence in 1..=latest {
        let bundle = feed.message().await.unwrap().unwrap().bundle.unwrap();
        assert_eq!(bundle.sequence, sequence);
        bundles.push(bundle.verify().unwrap().claims().to_vec());
    }
    for ((id, check), job) in jobs.iter().zip(places) {
        let claim = check.claim().unwrap();
        assert_eq!(bundles[job.sequence.unwrap() as usize - 1][job.first_claim as usize], claim, "{id}");
        assert_eq!(bundles.iter().flatten().filter(|&other| *other == claim).count(), 1, "{id}");
    }
    bundles.iter().map(Vec::len).sum()
}
