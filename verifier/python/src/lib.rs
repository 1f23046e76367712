//! The Python module `proofhouse_verifier`. Its types are in `proofhouse_verifier.pyi`.

use pyo3::exceptions::PyException;
use pyo3::{create_exception, pymodule};

create_exception!(proofhouse_verifier, Error, PyException, "Either of this module's errors.");
create_exception!(proofhouse_verifier, InvalidProof, Error, "The proof does not hold for its claims.");
create_exception!(proofhouse_verifier, Refused, Error, "There is no verdict. Never read it as invalid.");

/// Verify Proofhouse's bundles, and get the ledger's verdicts and data roots. Other threads run meanwhile.
#[pymodule]
mod proofhouse_verifier {
    use ::proofhouse_verifier::{self as verifier, Coverage, Refusal};
    use proofhouse_proto::{serialized, v1};
    use prost::Message;
    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedBytes;

    #[pymodule_export]
    use super::{Error, InvalidProof, Refused};

    /// A server's default limit on one check's hashes.
    #[pymodule_export]
    const MAX_CHECK_HASHES: u64 = serialized::MAX_CHECK_HASHES;

    fn refused(refusal: Refusal) -> PyErr {
        Refused::new_err(refusal.reason)
    }

    /// Claims whose proof holds. Only `verify` makes one.
    #[pyclass(frozen, module = "proofhouse_verifier")]
    struct VerifiedBundle(verifier::VerifiedBundle);

    #[pymethods]
    impl VerifiedBundle {
        /// Whether it proves a serialized `Claim`, which you built from your own state.
        fn covers(&self, py: Python<'_>, claim: PyBackedBytes) -> PyResult<bool> {
            Ok(self.verdict(py, claim)?.is_some_and(|verdict| verdict.0 == verifier::Verdict::Valid))
        }

        /// Valid if it proves the claim, invalid if the claim's own figures break a rule, and otherwise `None`.
        fn verdict(&self, py: Python<'_>, claim: PyBackedBytes) -> PyResult<Option<Verdict>> {
            Ok(match py.detach(|| serialized::covers(&self.0, &claim)).map_err(refused)? {
                Coverage::Proved => Some(Verdict(verifier::Verdict::Valid)),
                Coverage::Rejected(rule) => Some(Verdict(verifier::Verdict::Invalid(rule))),
                Coverage::Unproved => None,
            })
        }

        /// Each serialized `Claim`, as the operator stated it. They are true, but need not describe the ledger.
        fn claims(&self, py: Python<'_>) -> Vec<Vec<u8>> {
            py.detach(|| self.0.claims().iter().map(|claim| v1::Claim::from(claim).encode_to_vec()).collect())
        }
    }

    /// It is true if it is valid and false if it is invalid. Testing a refusal raises `Refused`.
    #[pyclass(frozen, eq, module = "proofhouse_verifier")]
    #[derive(PartialEq)]
    struct Verdict(verifier::Verdict);

    #[pymethods]
    impl Verdict {
        /// "valid", "invalid" or "refused".
        #[getter]
        fn outcome(&self) -> &str {
            self.0.outcome()
        }

        /// Why it is not valid.
        #[getter]
        fn reason(&self) -> &str {
            self.0.reason()
        }

        fn __bool__(&self) -> PyResult<bool> {
            match &self.0 {
                verifier::Verdict::Refused(refusal) => Err(refused(refusal.clone())),
                verdict => Ok(*verdict == verifier::Verdict::Valid),
            }
        }

        fn __repr__(&self) -> String {
            format!("Verdict(outcome={:?}, reason={:?})", self.outcome(), self.reason())
        }
    }

    /// Verifies a serialized `Bundle`. Raises `InvalidProof` if its proof fails, and `Refused` if that cannot be checked.
    #[pyfunction]
    fn verify(py: Python<'_>, bundle: PyBackedBytes) -> PyResult<VerifiedBundle> {
        py.detach(|| serialized::verify(&bundle)).map(VerifiedBundle).map_err(|verdict| match verdict {
            verifier::Verdict::Refused(refusal) => refused(refusal),
            verdict => InvalidProof::new_err(verdict.reason().to_owned()),
        })
    }

    /// The verdict on each serialized `Check`. One that takes more than `max_hashes` is refused.
    #[pyfunction]
    #[pyo3(signature = (checks, *, max_hashes = MAX_CHECK_HASHES))]
    fn judge(py: Python<'_>, checks: Vec<PyBackedBytes>, max_hashes: u64) -> Vec<Verdict> {
        let checks = Vec::from_iter(checks.iter().map(AsRef::as_ref));
        py.detach(|| serialized::judge(&checks, max_hashes)).into_iter().map(Verdict).collect()
    }

    /// The data root of a Pulse's published body. Raises `Refused` if that is too long.
    #[pyfunction]
    fn data_root(py: Python<'_>, blob: PyBackedBytes) -> PyResult<[u8; 32]> {
        py.detach(|| serialized::data_root(&blob)).map_err(refused)
    }
}
