// The installed package, in Node.js and as a page in Chromium. It runs in the folder where the package is installed.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";

import { chromium } from "playwright-core";
import { InvalidProof, Refused, load } from "proofhouse-verifier";

const PACKAGE = "node_modules/proofhouse-verifier";
const wasm = readFileSync(join(PACKAGE, "proofhouse.wasm"));
const verifier = await load(wasm);
const vector = (name) => readFileSync(join(process.env.PROOFHOUSE_VECTORS, name));
const flipped = (bytes, at) => bytes.map((byte, index) => byte ^ (index === at));

/** The contents of a message whose fields all have lengths. */
function messages(bytes) {
  const found = [];
  for (let at = 0; at < bytes.length; ) {
    let length = 0;
    for (let shift = 0; (length |= (bytes[++at] & 127) << shift), bytes[at] > 127; shift += 7);
    found.push(bytes.subarray(++at, (at += length)));
  }
  return found;
}

test("each bundle holds and covers its own claims, and none holds that is altered", () => {
  const every = messages(vector("every-kind.bundle")).slice(0, -1);
  for (const name of ["every-kind", "lone", "sealed"]) {
    const bytes = vector(`${name}.bundle`);
    const bundle = verifier.verify(bytes);
    assert.equal(bundle.claimCount, messages(bytes).length - 1);
    assert.ok(every.every((claim) => bundle.covers(claim) === (name === "every-kind")));
    assert.throws(() => bundle.covers(new Uint8Array()), Refused);
    bundle.free();
    bundle.free();
    assert.equal(bundle.verdict(every[0]), null);
    for (const at of [20, bytes.length - 5000]) assert.throws(() => verifier.verify(flipped(bytes, at)), InvalidProof);
    assert.throws(() => verifier.verify(bytes.subarray(0, -1)), Refused);
  }
  assert.throws(() => verifier.verify(Uint8Array.of(0x22, 4, 1, 0, 0, 0)), { name: "Refused", message: /version 1/ });
  assert.throws(() => verifier.verify("text"), TypeError);
});

test("verdicts and the data root", () => {
  const checks = messages(vector("every-kind.checks"));
  const outcomes = verifier.judge([new Uint8Array(), flipped(checks[0], 20), ...checks]).map(({ outcome }) => outcome);
  assert.deepEqual(outcomes, ["refused", "invalid", ...Array(26).fill("valid")]);
  assert.throws(() => verifier.judge([, checks[0]]), TypeError);
  assert.match(verifier.judge([checks[1]], 19n)[0].reason, /the limit is 19$/);
  assert.equal(Buffer.from(verifier.dataRoot(new Uint8Array())).toString("hex"), "81ecf30f36596bca7b04285e90554ed2623e6e411bebaa22ef67160926463138");
  assert.throws(() => verifier.dataRoot(new Uint8Array(30_000_000)), Refused);
});

test("a trap is a refusal, and so is every later call", async (context) => {
  const instantiate = WebAssembly.instantiate;
  context.mock.method(WebAssembly, "instantiate", async (bytes) => {
    const { exports } = (await instantiate(bytes)).instance;
    const outOfBounds = (verdict, _, length, verified) => exports.proofhouse_verify(verdict, 0xffff0000, length, verified);
    return { instance: { exports: { ...exports, proofhouse_verify: outOfBounds } } };
  });
  const failing = await load(wasm);
  assert.throws(() => failing.verify(vector("lone.bundle")), Refused);
  assert.throws(() => failing.dataRoot(new Uint8Array()), { name: "Refused", message: /load another/ });
});

test("the page verifies the bundles that are dropped on it", async (context) => {
  const types = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".wasm": "application/wasm" };
  let downloaded = 0;
  const server = createServer(({ url }, response) => {
    const body = gzipSync(readFileSync(join(PACKAGE, url)));
    downloaded += body.length;
    response.writeHead(200, { "content-type": types[extname(url)], "content-encoding": "gzip" }).end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const args = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
  context.after(() => (server.close(), browser.close()));
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/page/index.html`);

  const drop = async (name, bytes) => {
    const transfer = ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(bytes)], name));
      return transfer;
    };
    await page.dispatchEvent("#target", "drop", { dataTransfer: await page.evaluateHandle(transfer, [name, [...bytes]]) });
    const text = await page.locator("li:first-child[class]").textContent();
    context.diagnostic(text);
    return text;
  };
  const sealed = vector("sealed.bundle");
  for (let turn = 0; turn < 4; turn++) assert.match(await drop("7.bundle", sealed), /^7.bundle: valid. It proves 1 claim,/);
  assert.ok(downloaded < 3_000_000);
  context.diagnostic(`${downloaded} bytes were downloaded`);
  assert.match(await drop("<b>altered</b>", flipped(sealed, 9000)), /^<b>altered<\/b>: invalid/);
  assert.match(await drop("notes.txt", Buffer.from("not a bundle")), /: refused/);
  await page.setInputFiles("#files", join(process.env.PROOFHOUSE_VECTORS, "every-kind.bundle"));
  await page.getByText("It proves 33 claims").waitFor();
});
