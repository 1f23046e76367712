//! A validator that offloads its checks, and decides with the library whenever the service gives no verdict.
//!
//!     cargo run -p proofhouse-proto --example offload -- http://127.0.0.1:7420
//!
//! It gives the same answers with the server stopped.

use anyhow::Result;
use proofhouse_bench::Workload;
use proofhouse_proto::{Client, ClientOptions};
use proofhouse_verifier::{Backend, Check, Judge, Verdict};
use tokio::task::JoinSet;

#[derive(Clone)]
struct Validator {
    service: Client,
    fallback: Judge,
}

impl Validator {
    /// Whether the ledger accepts the check, and who said so.
    async fn accepts(&self, check: Check) -> Result<(bool, &'static str)> {
        match self.service.verify(&check).await {
            Verdict::Valid => Ok((true, "the service")),
            Verdict::Invalid(_) => Ok((false, "the service")),
            // A refusal is no verdict. Reading it as invalid would fork the chain.
            Verdict::Refused(_) => {
                let judge = self.fallback.clone();
                let verdicts = tokio::task::spawn_blocking(move || judge.judge(&[check])).await?;
                Ok((verdicts == [Verdict::Valid], "the library"))
            }
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let url = std::env::args().nth(1).unwrap_or("http://127.0.0.1:7420".into());
    let validator =
        Validator { service: Client::new(&url, ClientOptions::default())?, fallback: Judge::new(Backend::detect()) };

    let mut workload = Workload::new(1);
    let mut forged = workload.dual_signature();
    if let Check::Authorization(check) = &mut forged {
        check.claim.message[0] ^= 1;
    }
    let block = [
        ("a dual signature", workload.dual_signature()),
        ("a settlement", workload.typical_jump(512)),
        ("a forgery", forged),
    ];

    // Each transaction asks by itself. The client puts those that are waiting into one request.
    let mut transactions = JoinSet::new();
    for (name, check) in block {
        let validator = validator.clone();
        transactions.spawn(async move { (name, validator.accepts(check).await) });
    }
    for (name, answer) in transactions.join_all().await {
        let (accepted, by) = answer?;
        println!("{name} is {} by {by}", if accepted { "accepted" } else { "rejected" });
    }
    Ok(())
}
