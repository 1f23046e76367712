//! A user's own claims, and which bundles cover them.

use std::path::Path;

use anyhow::{Result, ensure};
use proofhouse_proto::files::{self, Place};
use proofhouse_proto::v1;
use proofhouse_verifier::{Check, Claim, Coverage, Verdict, VerifiedBundle};

use super::check::judge;
use super::report::{Row, print_rows};
use super::{Context, Status, io};

pub struct OwnClaims(Vec<OwnClaim>);

struct OwnClaim {
    place: Place,
    /// The claim, until it has a verdict.
    outcome: Result<Verdict, Box<Claim>>,
    /// Its check, if the entry is one.
    check: Option<v1::Check>,
    is_found: bool,
    bundle: Option<String>,
}

impl OwnClaims {
    pub fn read(path: &Path) -> Result<Self> {
        let file = io::read(path)?;
        let entries = files::claims(&file).into_iter().zip(files::check_messages(&file));
        let own = entries.map(|(claim, check)| {
            let place = claim.place();
            let outcome = match claim.value {
                Ok(claim) => Err(Box::new(claim)),
                Err(refusal) => Ok(Verdict::Refused(refusal)),
            };
            OwnClaim { place, outcome, check: check.value.ok(), is_found: false, bundle: None }
        });
        let own = Vec::from_iter(own);
        ensure!(!own.is_empty(), "{} has no claims", path.display());
        Ok(Self(own))
    }

    /// Settles the claims that a bundle says something about, and returns their indices.
    ///
    /// A covered entry that is a check gets the verdict of its own evidence: a proof shows that some evidence for the claim is
    /// valid, but not that this evidence is. No limit on hashes is needed, as a prover has already done that much hashing.
    pub fn look_in(&mut self, bundle: &VerifiedBundle, name: Option<&str>, context: &Context) -> Result<Vec<usize>> {
        let (mut settled, mut with_evidence, mut prechecked) = (Vec::new(), Vec::new(), Vec::new());
        for (index, own) in self.0.iter_mut().enumerate() {
            match own.outcome.as_ref().map_err(|claim| bundle.covers(claim)) {
                Ok(_) | Err(Coverage::Unproved) => continue,
                Err(Coverage::Rejected(rule)) => own.outcome = Ok(Verdict::Invalid(rule)),
                Err(Coverage::Proved) => (own.outcome, own.bundle) = (Ok(Verdict::Valid), name.map(Into::into)),
            }
            own.is_found = true;
            settled.push(index);
            prechecked.push(
                match own.check.take().filter(|_| own.outcome == Ok(Verdict::Valid)).map(Check::try_from) {
                    // A chain has no evidence.
                    None | Some(Ok(Check::Chain(_))) => continue,
                    Some(Ok(check)) => check.hashes().map(|hashes| (check, hashes)).map_err(Verdict::Invalid),
                    Some(Err(refusal)) => Err(Verdict::Refused(refusal)),
                },
            );
            with_evidence.push(index);
        }
        for (index, verdict) in with_evidence.into_iter().zip(judge(&prechecked, context)?) {
            self.0[index].outcome = Ok(verdict);
        }
        Ok(settled)
    }

    /// Prints the entries whose indices are wanted, and returns the worst status among all.
    pub fn print(&self, is_wanted: impl Fn(usize) -> bool, context: &Context) -> Result<Status> {
        let rows = || self.0.iter().map(OwnClaim::row);
        print_rows(rows().enumerate().filter(|&(index, _)| is_wanted(index)).map(|(_, row)| row), context.json)?;
        Ok(rows().map(|row| row.status).max().unwrap_or_default())
    }

    pub fn are_settled(&self) -> bool {
        self.0.iter().all(|own| own.outcome.is_ok())
    }

    /// Whether [`Self::look_in`] has returned this index.
    pub fn was_in_a_bundle(&self, index: usize) -> bool {
        self.0[index].is_found
    }
}

impl OwnClaim {
    fn row(&self) -> Row<'_> {
        let Self { place, bundle, .. } = self;
        match &self.outcome {
            Ok(Verdict::Valid) => {
                Row { outcome: "covered", bundle: bundle.as_deref(), ..Row::of((place, &Verdict::Valid)) }
            }
            Ok(verdict) => Row::of((place, verdict)),
            Err(_) => {
                let reason = "no bundle covers this claim";
                Row { place: *place, outcome: "unproved", reason, bundle: None, status: Status::Invalid }
            }
        }
    }
}
