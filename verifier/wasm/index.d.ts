/** The proof does not hold for its claims. */
export class InvalidProof extends Error {}
/** There is no verdict, as the input is malformed, unsupported or past a limit. Never read it as invalid. */
export class Refused extends Error {}

/** A server's default limit on one check's hashes. */
export const MAX_CHECK_HASHES: bigint;

export interface Verdict {
  readonly outcome: "valid" | "invalid" | "refused";
  readonly reason: string;
}

/** Claims whose proof holds. */
export interface VerifiedBundle {
  readonly claimCount: number;
  /** Whether it proves a serialized `Claim`, which you built from your own state. Throws `Refused` for a malformed one. */
  covers(claim: Uint8Array): boolean;
  /** Valid if it proves the claim, invalid if the claim's own figures break a rule, and otherwise null. */
  verdict(claim: Uint8Array): Verdict | null;
  /** Gives its memory back now, without waiting for the garbage collector. It then proves nothing. */
  free(): void;
}

/** Every call blocks its thread. After one has run out of memory, all throw `Refused`: load another verifier. */
export interface Verifier {
  /** Verifies a serialized `Bundle` of proof format 2. Throws `InvalidProof` or `Refused`. */
  verify(bundle: Uint8Array): VerifiedBundle;
  /** The verdict on each serialized `Check`. One that takes more than `maxHashes` is refused. */
  judge(checks: readonly Uint8Array[], maxHashes?: bigint): Verdict[];
  /** The data root of a Pulse's published body. Throws `Refused` if that is too long. */
  dataRoot(blob: Uint8Array): Uint8Array;
}

/** Takes the bytes of `proofhouse.wasm`. A browser may leave them out, and then fetches the file beside this one. */
export function load(wasm?: BufferSource): Promise<Verifier>;
