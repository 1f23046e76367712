// The status page. Whatever the server sends goes into text nodes, and is never parsed as markup.

import { chart } from "./chart.js";

/**
 * @typedef {Node | string} Content
 * @typedef {{verdicts: number, claims: number, median: ?number, slowest_percent: ?number}} Sample
 * @typedef {{name: string, health: string, busy: boolean, proved: number, failed: number, steps_a_second: number}} Prover
 * @typedef {{client: string, id: string, feed: string, state: string, progress: number, seconds_left: ?number, sequence: ?number, error: ?string,
 *   times: (?number)[], claims: number, priority: number, workers: string[]}} Job
 * @typedef {{worker: string, feed: ?string, jobs: number, seconds: number, gain: number, visits: number, value: number, taken: boolean, then: Move[]}} Move
 * @typedef {{at: number, rule: "search" | "starvation" | "trial", worker: string, feed: string, jobs: number, seconds: number, waiting: number, price: number, moves: Move[]}} Decision
 * @typedef {{version: string, unready_reasons: string[], samples: Sample[], sound_workers: number, worker_count: number, workers: Prover[],
 *   queue: {waiting: number, proving: number, bytes: number, oldest: number}, quarantined: [string, string][],
 *   feeds: {name: string, waiting: number, latest: number}[], jobs: Job[]}} Status
 * @typedef {{cells: Content[], marked?: boolean}} Row
 */

const POLL_MS = 1000;
const TIMEOUT_MS = 10000;
const SMOOTHING_SAMPLES = 10;
const RULES = {
  search: "",
  starvation: "This bundle went first because its first job, or that job's feed, had waited too long.",
  trial: "Every job was forecast to be late. All workers were idle, so one job was tried anyway.",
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
 * Replaces an element's content only if it has changed, so that selected text stays selected. A link keeps its focus.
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
 * The columns from index `numbers` onwards are formatted as numbers.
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
function resultCell({ state, progress, seconds_left, sequence, error }) {
  const left = seconds_left === null ? "" : `in ${span(seconds_left)}`;
  if (state === "proving") return element("span", {}, element("progress", { value: progress }), left);
  return error ?? (sequence === null ? left : `bundle ${whole(sequence)}`);
}

/** @type {(status: Status) => void} */
function showStatus({ version, samples, queue, sound_workers, worker_count, workers, quarantined, feeds, jobs }) {
  const figures = {
    "Jobs waiting": whole(queue.waiting),
    "Oldest has waited": span(queue.oldest),
    "Being proved": whole(queue.proving),
    "Checks held": `${compact(queue.bytes / 2 ** 20)} MiB`,
    Workers: whole(worker_count),
    "Sound workers": whole(sound_workers),
  };
  fill("version", version);
  fill("figures", ...Object.entries(figures).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));

  // Claims are published a bundle at a time, so the chart shows a moving average.
  const claims = samples.map((_, at) => samples.slice(Math.max(0, at + 1 - SMOOTHING_SAMPLES), at + 1).reduce((sum, { claims }) => sum + claims, 0) / SMOOTHING_SAMPLES);
  fill("verdicts", chart("Verdicts a second", [samples.map(({ verdicts }) => verdicts)], compact));
  fill("latency", chart("Verdict latency", [samples.map((it) => it.slowest_percent), samples.map((it) => it.median)], span));
  fill("claims", chart("Claims proved a second", [claims], compact));

  const workerRows = workers.map(({ name, health, busy, proved, failed, steps_a_second }) => ({
    cells: [name, coloured(busy ? "busy" : "idle"), coloured(health), whole(proved), whole(failed), compact(steps_a_second)],
  }));
  fill(
    "workers",
    ...quarantined.map(([device, cause]) => element("p", { className: "bad" }, `${device} is quarantined: ${cause}`)),
    table(["Name", "State", "Health", "Proved", "Failed", "Chain steps a second"], 3, workerRows, "There is no worker."),
  );
  const feedRows = feeds.map(({ name, waiting, latest }) => ({ cells: [name, whole(waiting), whole(latest)] }));
  fill("feeds", table(["Name", "Waiting", "Last bundle"], 1, feedRows, "No feed has a recent job."));
  const jobRows = jobs.map((job) => ({
    cells: [element("a", { href: address(job) }, job.id), job.client, job.feed, coloured(job.state), resultCell(job)],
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

/** @type {(decision: Decision) => string} */
function circumstances({ waiting, worker, price }) {
  const queue = waiting === 1 ? "Only one job was waiting" : `${whole(waiting)} jobs were waiting`;
  const free = `${queue}, and worker ${worker} was free.`;
  if (price === 0) return free;
  return `${free} There was more work than the workers could do, so a job needed a priority of at least ${compact(price)} for each second of proving.`;
}

/** @type {(job: Job) => string} */
function history({ times, claims, priority, workers }) {
  const events = ["submitted", "judged", "started", "ended"].flatMap((event, at) => {
    const time = times[at];
    return time === null ? [] : [`${event} at ${new Date(time * 1e3).toLocaleTimeString()}`];
  });
  return `Claims: ${whole(claims)}. Priority: ${priority}. It was ${events.join(", ")}.${workers.length ? ` Workers: ${workers.join(", ")}.` : ""}`;
}

/** @type {(explained: {job: Job, decision: ?Decision, waiting_for: ?string}) => Content[]} */
function explanation({ job, decision, waiting_for }) {
  const cause = job.error ?? waiting_for;
  const title = element("p", {}, element("strong", {}, job.id), " is ", coloured(job.state), cause ? `: ${cause}. ` : ". ", history(job));
  if (!decision) return [title, element("p", { className: "faint" }, "The scheduler has no decision about it.")];
  const { at, rule, worker, feed, jobs, seconds, moves } = decision;
  const time = new Date(at * 1e3).toLocaleTimeString();
  const bundle = `a bundle with ${jobCount(jobs)} of ${feed}`;
  const choice = ["queued", "expired"].includes(job.state)
    ? `Left waiting at ${time}, when worker ${worker} was given ${bundle} instead.`
    : `Sealed at ${time} into ${bundle}, for worker ${worker}.`;
  const summary = `${choice} The proof was forecast to take ${span(seconds)}. ${circumstances(decision)}`;
  return [title, element("p", {}, summary), table(["Move", "Worker", "Time", "Gain", "Visits", "Value"], 2, moveRows(moves, 0), RULES[rule])];
}

/** @type {(path: string) => Promise<any>} */
async function fetchJson(path) {
  // The page's URL may contain a token, and `fetch` refuses such URLs. The browser sends the token by itself.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(TIMEOUT_MS) });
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
    const status = await fetchJson("status/now");
    showStatus(status);
    showReadiness(status.unready_reasons.length ? `not ready: ${status.unready_reasons.join("; ")}` : "ready", !status.unready_reasons.length);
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
    ? await fetchJson(`status/job/${chosen.slice(1)}`).then(explanation, (error) => note(`${chosen.slice(1)}: ${error.message}`))
    : note("Choose a job to see why the scheduler put it in a bundle, or left it waiting.");
  if (chosen === location.hash) fill("decision", ...content);
}

addEventListener("hashchange", refresh);
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
