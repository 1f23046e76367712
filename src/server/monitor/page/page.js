// The status page. Whatever the server sends goes into text nodes, and is never parsed as markup.

import { chart } from "./chart.js";

/**
 * @typedef {Node | string} Content
 * @typedef {{verdicts: number, claims: number, median: ?number, slowest_percent: ?number}} Sample
 * @typedef {{name: string, ratio: number, flagged: boolean, busy: boolean, proved: number, failed: number, steps_a_second: number}} Prover
 * @typedef {{client: string, id: string, feed: string, state: string, progress: number, seconds_left: ?number, sequence: ?number, error: ?string}} Job
 * @typedef {{worker: string, feed: ?string, jobs: number, seconds: number, gain: number, visits: number, value: number, taken: boolean, then: Move[]}} Move
 * @typedef {{at: number, rule: "search" | "starvation" | "trial", worker: string, feed: string, jobs: number, seconds: number, waiting: number, price: number, moves: Move[]}} Decision
 * @typedef {{version: string, hindrances: string[], samples: Sample[], ratio: number, worker_count: number, workers: Prover[],
 *   queue: {waiting: number, proving: number, bytes: number, oldest: number}, quarantined: [string, string][],
 *   feeds: {name: string, waiting: number, latest: number}[], jobs: Job[]}} Status
 * @typedef {{cells: Content[], marked?: boolean}} Row
 */

const [POLL_MS, PATIENCE_MS, SMOOTHING] = [1000, 10000, 10];
const RULES = {
  search: "",
  starvation: "Its first job, or its feed, had been passed over for too long.",
  trial: "No job seemed possible in time, but every worker was idle.",
};

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const whole = new Intl.NumberFormat("en").format;

/** @type {(seconds: number) => string} */
function span(seconds) {
  if (seconds >= 120) return `${compact(seconds / 60)} min`;
  return seconds >= 1 || seconds === 0 ? `${compact(seconds)} s` : `${compact(seconds * 1e3)} ms`;
}

/** @type {(count: number) => string} */
const jobCount = (count) => `${whole(count)} job${count === 1 ? "" : "s"}`;

/** @type {(tag: string, properties: object, ...children: Content[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(word: string) => HTMLElement} */
const coloured = (word) => element("span", { className: word }, word);

/**
 * A part that has not changed is left alone, so that its text stays selected. A link keeps the keyboard's focus.
 * @type {(id: string, ...children: Content[]) => void}
 */
function fill(id, ...children) {
  const place = /** @type {HTMLElement} */ (document.getElementById(id));
  const fresh = /** @type {HTMLElement} */ (place.cloneNode());
  fresh.append(...children);
  if (fresh.isEqualNode(place)) return;
  const focused = place.querySelector(":focus")?.getAttribute("href");
  place.replaceChildren(...fresh.childNodes);
  [...place.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

/**
 * The columns from `numbers` on hold numbers.
 * @type {(headings: string[], numbers: number, rows: Row[], empty: string) => HTMLElement}
 */
function table(headings, numbers, rows, empty) {
  if (rows.length === 0) return element("p", { className: "faint" }, empty);
  /** @type {(tag: string, row: Row) => HTMLElement} */
  const line = (tag, { cells, marked }) => {
    const made = cells.map((cell, column) => element(tag, { className: column < numbers ? "" : "number" }, cell));
    for (const cell of made) cell.title = cell.textContent ?? "";
    return element("tr", { className: marked ? "marked" : "" }, ...made);
  };
  return element("table", {}, line("th", { cells: headings }), ...rows.map((row) => line("td", row)));
}

/** @type {(job: Job) => string} */
const address = ({ client, id }) => `#${encodeURIComponent(client)}/${encodeURIComponent(id)}`;

/** @type {(job: Job) => Content} */
function outlook({ state, progress, seconds_left, sequence, error }) {
  const left = seconds_left === null ? "" : `in ${span(seconds_left)}`;
  if (state === "proving") return element("span", {}, element("progress", { value: progress }), left);
  return error ?? (sequence === null ? left : `bundle ${whole(sequence)}`);
}

/** @type {(status: Status) => void} */
function showStatus({ version, samples, queue, ratio, worker_count, workers, quarantined, feeds, jobs }) {
  const figures = {
    "Jobs waiting": whole(queue.waiting),
    "Oldest has waited": span(queue.oldest),
    "Being proved": whole(queue.proving),
    "Checks held": `${compact(queue.bytes / 2 ** 20)} MiB`,
    Workers: whole(worker_count),
    "Service ratio": ratio.toFixed(2),
  };
  fill("version", version);
  fill("figures", ...Object.entries(figures).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));

  // Claims come a bundle at a time.
  const claims = samples.map((_, at) => samples.slice(Math.max(0, at + 1 - SMOOTHING), at + 1).reduce((sum, { claims }) => sum + claims, 0) / SMOOTHING);
  fill("verdicts", chart("Verdicts a second", [samples.map(({ verdicts }) => verdicts)], compact));
  fill("latency", chart("Verdict latency", [samples.map((it) => it.slowest_percent), samples.map((it) => it.median)], span));
  fill("claims", chart("Claims proved a second", [claims], compact));

  const workerRows = workers.map(({ name, ratio, flagged, busy, proved, failed, steps_a_second }) => ({
    cells: [name, coloured(flagged ? "flagged" : busy ? "busy" : "idle"), ratio.toFixed(2), whole(proved), whole(failed), compact(steps_a_second)],
  }));
  fill(
    "workers",
    ...quarantined.map(([device, cause]) => element("p", { className: "bad" }, `${device} is quarantined: ${cause}`)),
    table(["Name", "State", "Ratio", "Proved", "Failed", "Chain steps a second"], 2, workerRows, "There is no worker."),
  );
  const feedRows = feeds.map(({ name, waiting, latest }) => ({ cells: [name, whole(waiting), whole(latest)] }));
  fill("feeds", table(["Name", "Waiting", "Last bundle"], 1, feedRows, "No feed has a recent job."));
  const jobRows = jobs.map((job) => ({
    cells: [element("a", { href: address(job) }, job.id), job.client, job.feed, coloured(job.state), outlook(job)],
    marked: address(job) === location.hash,
  }));
  fill("jobs", table(["Job", "Client", "Feed", "State", "Result"], 5, jobRows, "There is no job."));
}

/** @type {(moves: Move[], depth: number) => Row[]} */
function moveRows(moves, depth) {
  return moves.flatMap(({ worker, feed, jobs, seconds, gain, visits, value, taken, then }) => {
    const move = `${"\u2003".repeat(depth)}${depth ? "then " : ""}${feed === null ? "wait" : `${jobCount(jobs)} of ${feed}`}`;
    return [{ cells: [move, worker, span(seconds), compact(gain), whole(visits), compact(value)], marked: taken }, ...moveRows(then, depth + 1)];
  });
}

/** @type {(explained: {job: Job, decision: ?Decision}) => Content[]} */
function explanation({ job, decision }) {
  const title = element("p", {}, element("strong", {}, job.id), " is ", coloured(job.state), job.error ? `: ${job.error}` : ".");
  if (!decision) return [title, element("p", { className: "faint" }, "The scheduler has no decision about it.")];
  const { at, rule, worker, feed, jobs, seconds, waiting, price, moves } = decision;
  const verb = ["queued", "expired"].includes(job.state) ? "Last passed over" : "Sealed";
  const account =
    `${verb} at ${new Date(at * 1e3).toLocaleTimeString()}, when ${worker} got ${jobCount(jobs)} of ${feed}, forecast at ${span(seconds)}. ` +
    `${whole(waiting)} waited, and a second had to earn ${compact(price)}.`;
  return [title, element("p", {}, account), table(["Move", "Worker", "Time", "Gain", "Visits", "Value"], 2, moveRows(moves, 0), RULES[rule])];
}

/** @type {(path: string) => Promise<any>} */
async function ask(path) {
  // The page's own address may hold a token, which `fetch` refuses. The browser sends that by itself.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error((await response.text()) || `status ${response.status}`);
  return response.json();
}

/** @type {(text: string, isGood: boolean) => void} */
function showReadiness(text, isGood) {
  fill("readiness", text);
  document.getElementById("readiness")?.setAttribute("class", isGood ? "badge good" : "badge bad");
}

/** @type {() => Promise<void>} */
async function refresh() {
  try {
    /** @type {Status} */
    const status = await ask("status/now");
    showStatus(status);
    showReadiness(status.hindrances.length ? `not ready: ${status.hindrances.join("; ")}` : "ready", !status.hindrances.length);
    document.body.classList.remove("stale");
  } catch (error) {
    showReadiness(`no answer: ${/** @type {Error} */ (error).message}`, false);
    document.body.classList.add("stale");
    return;
  }
  /** @type {(text: string) => Content[]} */
  const note = (text) => [element("p", { className: "faint" }, text)];
  const chosen = location.hash;
  const content = chosen
    ? await ask(`status/job/${chosen.slice(1)}`).then(explanation, (error) => note(`${chosen.slice(1)}: ${error.message}`))
    : note("Choose a job to see why the scheduler sealed it, or passed it over.");
  if (chosen === location.hash) fill("decision", ...content);
}

addEventListener("hashchange", refresh);
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
