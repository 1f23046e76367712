//! Checks a whole Pulse as a validator would: in process or, given a server's URL, by gRPC.
//!
//!     cargo run -p proofhouse-proto --example check_pulse -- [http://127.0.0.1:7420]

use anyhow::Result;
use proofhouse_bench::Workload;
use proofhouse_bench::pulse::CHAIN;
use proofhouse_proto::v1::ComputeDataRootRequest;
use proofhouse_proto::v1::data_service_client::DataServiceClient;
use proofhouse_proto::{Client, ClientOptions, digest};
use proofhouse_verifier::data::DataSquare;
use proofhouse_verifier::pulse::lanes::{LaneCertificates, Shard};
use proofhouse_verifier::pulse::messages;
use proofhouse_verifier::rules::quorum::{QuorumCheck, QuorumClaim};
use proofhouse_verifier::{Backend, Check, Digest, Judge, Verdict};

struct Validator {
    service: Option<Client>,
    library: Judge,
}

impl Validator {
    /// A refusal is no verdict, and reading it as invalid would fork the chain. So the library decides those checks.
    async fn verdicts(&self, checks: &[Check]) -> Vec<Verdict> {
        let Some(service) = &self.service else { return self.library.judge(checks) };
        let mut verdicts = service.verify_all(checks).await;
        let all = checks.iter().zip(&mut verdicts);
        let (refused, places): (Vec<_>, Vec<_>) =
            all.filter(|(_, verdict)| matches!(verdict, Verdict::Refused(_))).unzip();
        places.into_iter().zip(self.library.judge(&refused)).for_each(|(place, verdict)| *place = verdict);
        verdicts
    }
}

async fn remote_data_root(url: Option<&String>, blob: &[u8]) -> Option<Digest> {
    let mut service = DataServiceClient::new(Client::endpoint(url?).ok()?.connect().await.ok()?);
    let answer = service.compute_data_root(ComputeDataRootRequest { blob: blob.into() }).await.ok()?;
    digest("data_root", &answer.get_ref().data_root).ok()
}

fn report(what: &str, verdicts: &[Verdict]) {
    println!(
        "{what}: {} of {} valid",
        verdicts.iter().filter(|verdict| **verdict == Verdict::Valid).count(),
        verdicts.len()
    );
}

#[tokio::main]
async fn main() -> Result<()> {
    let url = std::env::args().nth(1);
    let service = url.as_ref().map(|url| Client::new(url, ClientOptions::default())).transpose()?;
    let validator = Validator { service, library: Judge::new(Backend::detect()) };

    // A made-up Pulse, in which one transaction is forged. From the ledger's own bytes, `Body::new`, `Policy::decode`,
    // `KeySignature::decode_list`, `Member::decode` and `Validator::decode_keys` give the same types.
    let mut workload = Workload::new(1);
    let validators = workload.validators(7);
    let mut pulse = workload.transfers(&[24, 8], &validators);
    pulse.transfers[3].0.signatures[0].signature[0] ^= 1;

    let authorizations = Vec::from_iter(pulse.transfers.iter().map(|(check, _)| Check::Transaction(check.clone())));
    report("authorizations", &validator.verdicts(&authorizations).await);

    let shard = Shard::new(CHAIN, 0, 0, &validators.committee);
    let mut lanes = LaneCertificates::new(&shard);
    for (index, (check, input)) in pulse.transfers.iter().enumerate() {
        lanes.add(&messages::approval(&check.claim.body.digest(), &[*input]), &pulse.certificate(index));
    }
    report("lane certificates", &lanes.verdicts(&validator.verdicts(lanes.checks()).await));

    // Each settlement's claim is the stream as execution finds it, with what the transaction's body says.
    report("settlements", &validator.verdicts(&[workload.typical_jump(512), workload.walk(40)]).await);

    let blob = Vec::from_iter(pulse.transfers.iter().flat_map(|(check, _)| check.claim.body.bytes()).copied());
    let data_root = match remote_data_root(url.as_ref(), &blob).await {
        Some(root) => root,
        None => DataSquare::new(Backend::detect(), &blob)?.data_root(),
    };
    println!("data root: {}", const_hex::encode(data_root));

    // The header holds more than its data root. Each validator computes it, and collects the others' votes.
    let message = messages::pulse_header(&data_root);
    let votes = validators.voters().into_iter().map(|seat| validators.vote(seat, &message)).collect();
    let certificate = QuorumCheck { claim: QuorumClaim { committee: validators.committee, message }, votes };
    report("certificate", &validator.verdicts(&[Check::Quorum(certificate)]).await);
    Ok(())
}
