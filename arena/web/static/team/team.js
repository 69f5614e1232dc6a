// "My team": how to enter, and for whoever has signed in, their uploads, versions and faults.

import { arrival, versionLink } from "../league/bot.js";
import { faultTable, gameTable } from "../league/games.js";
import { botLink, figures, nothing, panel } from "../league/parts.js";
import { elo, faults, light } from "../league/standings.js";
import { h, words } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { signInForm } from "./signin.js";
import { signUpForm } from "./signup.js";
import { work } from "./teamwork.js";

export function teamView(page) {
  const { team } = page;
  setTitles(page.name, "My team");
  return [
    h(
      "div.title",
      h("div", h("h1", "My team"), team && h("p.faint", words(team.owner), page.limit && ` · ${team.stored} stored`)),
      team && h("button", { type: "button", "data-do": "leave" }, "Sign out"),
    ),
    h(
      "div.columns.team",
      h("div.column", team ? own(page) : door(page)),
      h(
        "div.column",
        page.text !== "" && panel("From the organiser", null, organisersText(page.text)),
        panel("The contest", null, terms(page.about)),
        panel("How to enter", null, howToEnter(page)),
      ),
    ),
  ];
}

function door(page) {
  return [panel("Sign in", null, welcome(page)), page.sign_ups && !page.obstacle && panel("Sign up", null, signUpForm())];
}

/** The server has made this from Markdown, with raw HTML off. */
function organisersText(html) {
  return Object.assign(h("div.prose.about"), { innerHTML: html });
}

function welcome({ obstacle, limit, sign_ups }) {
  const can = limit ? "upload a bot, and see its games, faults and output" : "see your bot's versions and faults";
  return obstacle ? nothing(obstacle) : signInForm(`Sign in with ${sign_ups ? "your team's token" : "the token that the organiser gave you"}, to ${can}.`);
}

// Each panel keeps its place whatever it holds, so that an update never replaces the form.
function own({ team, limit }) {
  return [
    limit && panel("Upload", null, uploadForm(team, limit), outcome(team)),
    panel("Versions", null, versions(team.versions), h("p.bad", { role: "alert" }, work.problem), output()),
    panel("Latest faults", null, faultTable(team.faults, team.bots)),
    panel("Latest games", "Their replays show your bot's notes", gameTable(team.latest, team.bots)),
  ];
}

function uploadForm({ bots, uploads }, limit) {
  const own = uploads.findLast(({ state }) => state === "waiting")?.name ?? bots.at(-1);
  const name = { type: "text", name: "bot", required: true, autocomplete: "off", value: own };
  return h(
    "form.form.upload",
    { "data-bytes": limit.bytes, "data-limit": limit.words },
    h("label", `A .py file, or a .zip or .tar.gz of the bot's folder, of up to ${limit.words}`, h("input", { type: "file", name: "file", accept: ".py,.zip,.gz,.tgz,.tar", required: true })),
    h("label", "The bot's name", h("input", name)),
    h("div", h("button.main", { disabled: work.sent !== null && work.sent < 1 }, "Upload")),
  );
}

// What the server says holds after a reload too, and after a teammate's upload.
function outcome({ uploads, refusal }) {
  const { sent, verdict } = work;
  const waiting = uploads.filter(({ state }) => state === "waiting");
  const last = uploads.find(({ state }) => state !== "waiting");
  const outdated = verdict?.received && last?.arrived >= verdict.received + (verdict.waiting ? 0 : 1);
  let said = refusal ? judgement("bad", `Your last submission was refused: ${refusal}`) : last && judged(last);
  if (sent !== null && sent < 1) said = h("p", `Sending: ${Math.floor(100 * sent)}%`);
  else if (sent !== null) said = !waiting.length && h("p", "The server is reading it…");
  else if (verdict && !outdated) {
    const kind = verdict.waiting ? "faint" : verdict.accepted ? "accepted" : "bad";
    said = [judgement(kind, verdict.verdict ?? verdict.message), printed(verdict.output)];
  }
  return h("div.outcome", { role: "status" }, said, waiting.map(queued));
}

const received = ({ name, arrived }) => `${name}, received at ${new Date(arrived).toLocaleString([], { dateStyle: "medium", timeStyle: "long" })},`;
const printed = (output) => (output ? h("pre", { tabindex: 0 }, output) : null);

function queued(upload) {
  const now = upload.stage ? `The server is ${upload.stage}…` : "It is judged even if you leave now.";
  return h("p.waiting", words(`${received(upload)} is waiting for its verdict. ${now}`));
}

function judged(upload) {
  if (upload.state === "refused") return [judgement("bad", `${received(upload)} was refused: ${upload.reason}`), printed(upload.output)];
  return h("p.faint", words(`${received(upload)} was ${upload.state === "dropped" ? "withdrawn" : upload.state}.`));
}

/** Any advice follows the first line, and may be long. */
function judgement(kind, text) {
  const [first, ...advice] = text.split("\n");
  return [h(`p.${kind}`, words(first)), advice.length > 0 && h("p.advice", words(advice.join("\n")))];
}

function versions(rows) {
  if (!rows.length) return nothing("You have no bot yet.");
  const button = (action, name, label) => h("button", { type: "button", "data-do": action, "data-name": name }, label);
  const line = (row) => {
    const [playing, numbered] = [row.state === "in the table", `${row.name}@${row.version ?? 1}`];
    return [
      [
        h("div", botLink(row.name, row.version), " ", playing && light(row.online)),
        h("div", versionLink(row), h("span.faint", ` ${row.state} · ${arrival(row)}`)),
        h(
          "div.tools",
          row.uploaded && [button("code", numbered, "Download the code"), button("output", numbered, "Output")],
          playing && button("withdraw", row.name, "Withdraw"),
        ),
      ],
      [elo(row), row.margin && h("div.faint", `± ${row.margin}`)],
      row.games,
      faults(row),
    ];
  };
  return h("div.own-versions", figures(["Bot", "Elo", "Games", "Faults"], rows.map(line)));
}

function output() {
  const { output } = work;
  if (!output) return null;
  const button = (action, label) => h("button", { type: "button", "data-do": action, "data-name": output.name }, label);
  return h(
    "div.output",
    h("div.heading", h("h2", "What it printed last"), h("div.tools", button("log", "Download it all"), button("close", "Close"))),
    output.text ? h("pre", { tabindex: 0 }, output.text) : nothing("It has printed nothing."),
  );
}

function terms(lines) {
  const line = (text) => {
    const [, label, rest] = text.match(/^(Deadline|Clock|Programs|Packages): (.*)/s) ?? [];
    if (label === "Packages") return h("details", h("summary", "Python packages"), h("p.faint", rest));
    return h("p", label ? [h("strong", `${label}: `), rest] : text);
  };
  return h("div.prose", lines.map(line));
}

function howToEnter({ limit, obstacle, command }) {
  const here = limit && !obstacle;
  return h(
    "div.prose",
    h("p", "A bot can be one Python file, with a class whose ", h("code", "act"), " returns a move:"),
    h("pre", { tabindex: 0 }, EXAMPLE),
    here && h("p", "Sign in and upload it. It plays a trial game, and if that goes well it takes the place of your last version."),
    h("p", `${here ? "Or enter" : "Enter"} it from a terminal, with powergrid-arena installed${limit ? "" : ", and keep that running"}:`),
    h("pre.command", fromHere(command)),
  );
}

/** A server on loopback whose page has HTTPS is behind a proxy, which takes its calls as well. */
function fromHere(command) {
  const proxy = `grpcs://${location.hostname}:${location.port || 443}`;
  return location.protocol === "https:" ? command.replace(/grpc:\/\/(127\.0\.0\.1|localhost|\[::1\]):\d+/, proxy) : command;
}

const EXAMPLE = `import arena

class Mine(arena.Bot):
    def act(self, view):
        self.note("any move will do")
        return self.rng.choice(view.legal_moves())`;
