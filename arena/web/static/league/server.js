// Asking the server for data, and keeping what it sent for the time when it has gone.

import { credentials, forgetToken, signedIn } from "../team/token.js";
import { exportedAnswer } from "./exported.js";

const MOST_KEPT = 40; // answers
const MOST_PAGES = 30; // of the last table
const SILENT = "The server does not answer. This is the last that it sent.";
const ENDED = "The command has ended, and only its last table is kept here. 'arena web' shows it all.";
const STOPPED = "The contest's server has stopped, and takes no uploads until the organiser starts it again.";

export const mode = document.documentElement.dataset.mode; // "exported", "contest" or nothing

const kept = new Map();
const ticker = new Worker(new URL("./ticker.js", import.meta.url));
let ended = false;
let locked = false; // the page needs a token, and has none

addEventListener("tokenchange", () => {
  kept.clear();
  locked = false;
});

export const nextSecond = () =>
  new Promise((wake) => ticker.addEventListener("message", wake, { once: true }));

/** The address of a route's data. It is made only here. */
export function dataPath(route, query = {}) {
  const fields = new URLSearchParams(query);
  if (fields.get("page") === "1") fields.delete("page");
  return `data/${route}?${fields}`;
}

/** The answer's text, or null if the server has gone. */
export async function ask(path) {
  const text = await (mode === "exported" ? exportedAnswer(path) : fetched(path));
  const banner = document.querySelector("#offline");
  banner.textContent = ended ? (mode === "contest" ? STOPPED : ENDED) : SILENT;
  banner.hidden = text !== null;
  if (text === null) return null;
  kept.delete(path);
  kept.set(path, text);
  const spare = [...kept.keys()].find((each) => each !== dataPath("league"));
  if (kept.size > MOST_KEPT) kept.delete(spare);
  return text;
}

export const lastAnswer = (path) => kept.get(path) ?? null;

/** Calls in once a second, hidden or not, and takes the last table when a run is about to end. */
export async function callIn(onStatus) {
  const tab = Math.random().toString(36).slice(2);
  const leave = () => fetched(dataPath("status", { tab, done: "" }), { keepalive: true });
  addEventListener("pagehide", leave);
  for (; ; await nextSecond()) {
    if (locked) continue;
    const status = JSON.parse(await fetched(dataPath("status", ended ? { tab, done: "" } : { tab })));
    if (!status || status.locked) continue;
    if (status.closing && !ended && (await takeLastTable())) {
      ended = true;
      await onStatus(status);
      await leave();
    } else {
      ended &&= status.closing;
      await onStatus(status);
    }
  }
}

/** False while the last games are still being rated. */
async function takeLastTable() {
  const table = JSON.parse(await ask(dataPath("league")));
  if (!table || table.progress || table.pending) return false;
  for (const path of kept.keys()) if (path !== dataPath("league")) kept.delete(path);
  const pages = Math.min(table.paging?.pages ?? 1, MOST_PAGES);
  for (let page = 2; page <= pages; page++) await ask(dataPath("league", { page }));
  await ask(dataPath("names"));
  return true;
}

async function fetched(path, options) {
  try {
    const headers = mode === "contest" ? credentials() : {};
    const response = await fetch(path, { headers, signal: AbortSignal.timeout(30_000), ...options });
    // Anything else comes from a proxy that cannot reach the server.
    const type = response.headers.get("content-type") ?? "";
    const text = /^application\/json\b/i.test(type) ? await response.text() : null;
    if (response.status === 401 && text && headers["Arena-Token"] === credentials()["Arena-Token"]) {
      if (signedIn()) forgetToken(JSON.parse(text).message);
      else locked = true;
    }
    return text;
  } catch {
    return null;
  }
}
