/* Proofhouse's verifier. Any thread may call any function at any time. Generated from src/lib.rs by cbindgen. */

#ifndef PROOFHOUSE_H
#define PROOFHOUSE_H

#include <stddef.h>
#include <stdint.h>

/**
 * The room for a reason, with its final zero.
 */
#define PROOFHOUSE_REASON_BYTES 252

/**
 * A server's default limit on one check's hashes.
 */
#define PROOFHOUSE_MAX_CHECK_HASHES 16777216

/**
 * None is zero, so compare an outcome and never take it for a truth value.
 */
enum ProofhouseOutcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * The proof holds, the claim is proved, or the ledger's rule accepts the check.
   */
  PROOFHOUSE_OUTCOME_VALID = 1,
  /**
   * The proof fails, or the ledger's rule rejects the claim or the check.
   */
  PROOFHOUSE_OUTCOME_INVALID = 2,
  /**
   * There is no verdict, as the input is malformed, unsupported or past a limit. Never read it as invalid.
   */
  PROOFHOUSE_OUTCOME_REFUSED = 3,
  /**
   * The bundle says nothing about the claim, which may still be valid.
   */
  PROOFHOUSE_OUTCOME_UNPROVED = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ProofhouseOutcome ProofhouseOutcome;
#else
typedef uint32_t ProofhouseOutcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Claims whose proof holds.
 */
typedef struct ProofhouseBundle ProofhouseBundle;

/**
 * An outcome, and why.
 */
typedef struct ProofhouseVerdict {
  /**
   * The outcome.
   */
  ProofhouseOutcome outcome;
  /**
   * UTF-8 that ends in a zero. It is empty unless the outcome is invalid or refused.
   */
  char reason[PROOFHOUSE_REASON_BYTES];
} ProofhouseVerdict;

/**
 * A serialized message of `proofhouse/v1/`.
 */
typedef struct ProofhouseBytes {
  /**
   * It may be null if the length is zero.
   */
  const uint8_t *data;
  /**
   * In bytes.
   */
  size_t length;
} ProofhouseBytes;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Verifies a `Bundle`, and sets `*verified`. That is null unless the outcome is valid, and is for `proofhouse_bundle_free`.
 *
 * # Safety
 *
 * `bundle` points to `length` bytes, and `verified` is writable.
 */
struct ProofhouseVerdict proofhouse_verify(const uint8_t *bundle,
                                           size_t length,
                                           struct ProofhouseBundle **verified);

/**
 * What a bundle says about a `Claim` that you built from your own state. A null bundle proves nothing.
 *
 * # Safety
 *
 * `bundle` is null or has not been freed, and `claim` points to `length` bytes.
 */
struct ProofhouseVerdict proofhouse_covers(const struct ProofhouseBundle *bundle, const uint8_t *claim, size_t length);

/**
 * How many claims a bundle has. A null bundle has none.
 */
size_t proofhouse_claim_count(const struct ProofhouseBundle *bundle);

/**
 * Frees a bundle, which may be null. No other call may be using it.
 */
void proofhouse_bundle_free(struct ProofhouseBundle *bundle);

/**
 * Writes the verdict on each `Check`. One that takes more than `max_hashes` is refused. Many checks in one call are quicker.
 *
 * # Safety
 *
 * `checks` points to `count` messages, and `verdicts` to room for as many.
 */
void proofhouse_judge(const struct ProofhouseBytes *checks,
                      size_t count,
                      uint64_t max_hashes,
                      struct ProofhouseVerdict *verdicts);

/**
 * Writes the data root of a Pulse's published body, if the outcome is valid. A blob that is too long is refused.
 *
 * # Safety
 *
 * `blob` points to `length` bytes, and `root` to room for 32.
 */
struct ProofhouseVerdict proofhouse_data_root(const uint8_t *blob, size_t length, uint8_t *root);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PROOFHOUSE_H */
