// What an entrant does on "My team": uploading, downloading and withdrawing.

import { h } from "../shared/dom.js";
import { credentials, forgetToken } from "./token.js";

const OUTPUT_SHOWN = 50_000; // bytes, from the end
const MOST_UNANSWERED = 3; // a browser has only six connections to a server
const SILENT = "The server does not answer. Try again.";
const IDLE = { sent: null, verdict: null, output: null, problem: "" };

/** `sent` is the share of an upload that has gone, or null if there is none under way. */
export const work = { ...IDLE };

let redraw = () => {};
const unanswered = []; // the latest uploads that have been sent whole
let latest = null; // the form may send another upload while one waits for its verdict

addEventListener("tokenchange", () => Object.assign(work, IDLE));

/** Listens until `signal` is aborted, and calls `changed` when `work` has changed. */
export function offerTeamwork(main, changed, signal) {
  redraw = () => signal.aborted || changed();
  const on = (kind, selector, handle) =>
    main.addEventListener(kind, (event) => event.target.matches(selector) && handle(event.target, event), { signal });
  on("submit", ".upload", (form, event) => {
    event.preventDefault();
    upload(form);
  });
  on("click", "[data-do]", async ({ dataset }) => {
    work.problem = "";
    try {
      await ACTIONS[dataset.do](dataset.name);
    } catch (error) {
      work.problem = error.cause ?? SILENT;
    }
    redraw();
    if (dataset.do === "output") showEnd(main.querySelector(".output pre"));
  });
}

const ACTIONS = {
  leave: () => forgetToken(),
  close: () => (work.output = null),
  code: (name) => save({ name }),
  log: (name) => save({ name, logs: "" }),

  async output(name) {
    const all = await (await call("download", { name, logs: "" })).blob();
    work.output = { name, text: await all.slice(-OUTPUT_SHOWN).text() };
  },

  async withdraw(name) {
    const question = `Withdraw ${name}? It leaves the table, and will not play in the final. A team with no bot at the deadline is left out of the final.`;
    if (confirm(question)) await call("withdraw", { name }, "POST");
  },
};

function showEnd(text) {
  text?.scrollTo(0, text.scrollHeight);
  text?.scrollIntoView({ block: "nearest" });
}

async function call(action, query, method = "GET") {
  // Under the page's own policy, some browsers would not say where a POST comes from.
  const options = { method, headers: credentials(), referrerPolicy: "same-origin" };
  const response = await fetch(`data/team/${action}?${new URLSearchParams(query)}`, options);
  if (!response.ok) throw new Error("refused", { cause: (await response.json()).message });
  return response;
}

async function save(query) {
  const response = await call("download", query);
  const download = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function upload(form) {
  const [file] = form.elements.file.files;
  const name = form.elements.bot.value.trim();
  const headers = credentials();
  const own = (latest = {});
  const known = Number(form.dataset.latest);
  Object.assign(work, { sent: 0, verdict: null });
  redraw();
  // A browser will not read a file that has been edited since it was chosen.
  const clear = () => form.elements.file.files[0] === file && (form.elements.file.value = "");
  const tooLarge = { message: `${file.name} is larger than the ${form.dataset.limit} that this contest takes.` };
  const verdict = file.size > form.dataset.bytes ? tooLarge : await send(file, name, headers, clear);
  if (own !== latest || JSON.stringify(headers) !== JSON.stringify(credentials())) return; // they have moved on
  Object.assign(work, { sent: null, verdict: { ...verdict, latest: known } });
  clear();
  redraw();
}

/** Not with `fetch`, which tells nothing of an upload's progress. */
function send(file, name, headers, onSent) {
  const request = new XMLHttpRequest();
  request.open("POST", `data/team/upload?${new URLSearchParams({ name, file: file.name })}`);
  request.responseType = "json";
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    work.sent = loaded / (total || 1);
    redraw();
  });
  request.upload.addEventListener("load", onSent);
  request.upload.addEventListener("load", () => {
    unanswered.push(request);
    if (unanswered.length > MOST_UNANSWERED) unanswered.shift().abort();
  });
  request.send(file);
  const lost = { message: "No verdict came back. Unless this page lists the upload as received, choose the file again." };
  return new Promise((resolve) => request.addEventListener("loadend", () => resolve(request.response ?? lost)));
}
