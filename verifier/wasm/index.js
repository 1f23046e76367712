// Calls the C library's functions in its WebAssembly build. The layouts here are those of proofhouse.h, with 32-bit pointers.

export class InvalidProof extends Error {
  name = "InvalidProof";
}

export class Refused extends Error {
  name = "Refused";
}

export const MAX_CHECK_HASHES = 1n << 24n;

const OUTCOMES = [undefined, "valid", "invalid", "refused", "unproved"];
const VERDICT_BYTES = 256;

/** One instance of the module. */
class Library {
  #exports;
  #lent = [];

  /** @param {WebAssembly.Instance} instance */
  constructor(instance) {
    this.#exports = instance.exports;
  }

  /** Runs `work` on the exports, and then releases the memory that it took. */
  call(work) {
    if (!this.#exports) throw new Refused("this verifier has failed: load another");
    try {
      return work(this.#exports);
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
      // A trap does not unwind, so the module's memory may be in any state.
      this.#exports = undefined;
      throw new Refused("the verifier ran out of memory, or failed on this input", { cause: error });
    } finally {
      for (const [at, length] of this.#lent.splice(0)) this.#exports?.proofhouse_release(at, length);
    }
  }

  room(length) {
    const at = length < 2 ** 31 ? this.#exports.proofhouse_allocate(length) >>> 0 : 0;
    if (at === 0) throw new Refused(`there is no room for ${length} bytes`);
    this.#lent.push([at, length]);
    return at;
  }

  /** Copies bytes in, and returns their address and length. */
  put(bytes) {
    if (!(bytes instanceof Uint8Array)) throw new TypeError("expected a Uint8Array");
    const at = this.room(bytes.length);
    this.bytes(at, bytes.length).set(bytes);
    return [at, bytes.length];
  }

  /** A view, which lasts only until the memory next grows. */
  bytes(at, length) {
    return new Uint8Array(this.#exports.memory.buffer, at, length);
  }

  word(at) {
    return new Uint32Array(this.#exports.memory.buffer, at, 1)[0];
  }

  verdictAt(at) {
    const text = this.bytes(at + 4, VERDICT_BYTES - 4);
    return { outcome: OUTCOMES[this.word(at)], reason: new TextDecoder().decode(text.subarray(0, text.indexOf(0))) };
  }

  /** Calls a function that returns a verdict, and throws a refusal. A structure comes back through a first argument. */
  ask(exported, ...parameters) {
    const at = this.room(VERDICT_BYTES);
    exported(at, ...parameters);
    const verdict = this.verdictAt(at);
    if (verdict.outcome === "refused") throw new Refused(verdict.reason);
    return verdict;
  }

  freeBundle(bundle) {
    this.#exports?.proofhouse_bundle_free(bundle);
  }
}

const unreachable = new FinalizationRegistry(([library, bundle]) => library.freeBundle(bundle));

class VerifiedBundle {
  #library;
  #bundle;

  constructor(library, bundle, claimCount) {
    [this.#library, this.#bundle, this.claimCount] = [library, bundle, claimCount];
    unreachable.register(this, [library, bundle], this);
  }

  covers(claim) {
    return this.verdict(claim)?.outcome === "valid";
  }

  verdict(claim) {
    const library = this.#library;
    const verdict = library.call((c) => library.ask(c.proofhouse_covers, this.#bundle, ...library.put(claim)));
    return verdict.outcome === "unproved" ? null : verdict;
  }

  free() {
    unreachable.unregister(this);
    this.#library.freeBundle(this.#bundle);
    this.#bundle = 0;
  }
}

class Verifier {
  #library;

  constructor(library) {
    this.#library = library;
  }

  verify(bundle) {
    const library = this.#library;
    return library.call((c) => {
      const verified = library.room(4);
      const { outcome, reason } = library.ask(c.proofhouse_verify, ...library.put(bundle), verified);
      if (outcome !== "valid") throw new InvalidProof(reason);
      return new VerifiedBundle(library, library.word(verified), c.proofhouse_claim_count(library.word(verified)));
    });
  }

  judge(checks, maxHashes = MAX_CHECK_HASHES) {
    if (maxHashes < 0 || maxHashes >= 1n << 64n) throw new RangeError("maxHashes must fit 64 bits");
    // `flatMap` would skip a hole, and give each later check its neighbour's verdict.
    checks = Array.from(checks);
    const library = this.#library;
    return library.call((c) => {
      const [list] = library.put(new Uint8Array(Uint32Array.from(checks.flatMap((check) => library.put(check))).buffer));
      const verdicts = library.room(checks.length * VERDICT_BYTES);
      c.proofhouse_judge(list, checks.length, BigInt(maxHashes), verdicts);
      return checks.map((_, index) => library.verdictAt(verdicts + index * VERDICT_BYTES));
    });
  }

  dataRoot(blob) {
    const library = this.#library;
    return library.call((c) => {
      const root = library.room(32);
      library.ask(c.proofhouse_data_root, ...library.put(blob), root);
      return library.bytes(root, 32).slice();
    });
  }
}

export async function load(wasm) {
  wasm ??= await (await fetch(new URL("proofhouse.wasm", import.meta.url))).arrayBuffer();
  return new Verifier(new Library((await WebAssembly.instantiate(wasm)).instance));
}
