import { InvalidProof, load } from "../index.js";

let loading = load();

/** @param {File} file */
async function verdictOn(file) {
  try {
    const [verifier, bytes] = [await loading, new Uint8Array(await file.arrayBuffer())];
    const started = performance.now();
    const bundle = verifier.verify(bytes);
    const milliseconds = Math.round(performance.now() - started);
    bundle.free();
    const claims = bundle.claimCount === 1 ? "1 claim" : `${bundle.claimCount.toLocaleString("en")} claims`;
    return { outcome: "valid", detail: `It proves ${claims}, and took ${milliseconds} ms.` };
  } catch (error) {
    if (error instanceof InvalidProof) return { outcome: "invalid", detail: `Its proof fails: ${error.message}.` };
    // That verifier may have trapped.
    loading = load();
    return { outcome: "refused", detail: `It could not be checked: ${error.message}.` };
  }
}

onmessage = async ({ data: { index, file } }) => postMessage({ index, ...(await verdictOn(file)) });
