// "My team": how to enter, and for whoever has signed in, their uploads, versions and faults.

import { versionLink } from "../league/bot.js";
import { faultTable, gameTable } from "../league/games.js";
import { botLink, figures, nothing, panel } from "../league/parts.js";
import { elo, faults, light } from "../league/standings.js";
import { h, words } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { howToEnter, rulesInShort, whatABotSees } from "./guide.js";
import { signInForm } from "./signin.js";
import { signUpForm } from "./signup.js";
import { work } from "./teamwork.js";
import { inLocalTime, localTime } from "./times.js";

export function teamView(page) {
  const { team } = page;
  const guide = [
    !page.closed && panel("How to enter", null, howToEnter(page)),
    panel("The game", null, h("div.prose", rulesInShort(), whatABotSees())),
  ];
  setTitles(page.name, "My team");
  return [
    h(
      "div.title",
      h("div", h("h1", "My team"), team && h("p.faint", words(team.owner), page.limit && ` · ${team.stored} stored`)),
      team && h("button", { type: "button", "data-do": "leave" }, "Sign out"),
    ),
    h(
      "div.columns.team",
      h("div.column", team ? own(page) : [door(page), guide]),
      h(
        "div.column",
        page.text !== "" && panel("From the organiser", null, organisersText(page.text)),
        panel("The contest", null, terms(page.about)),
        team && guide,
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
function own({ team, limit, closed }) {
  const over = h("p.closed", "The deadline has passed, so the server takes no more uploads.");
  return [
    limit && panel("Upload", null, closed ? over : uploadForm(team, limit), outcome(team)),
    panel("Versions", null, versions(team.versions, closed), h("p.bad", { role: "alert" }, inLocalTime(work.problem)), output()),
    panel("Latest faults", null, faultTable(team.faults, team.bots)),
    panel("Latest games", "Their replays show your bot's notes", gameTable(team.latest, team.bots)),
  ];
}

function uploadForm(team, limit) {
  const name = { type: "text", name: "bot", required: true, autocomplete: "off", value: team.offered };
  return h(
    "form.form.upload",
    { "data-bytes": limit.bytes, "data-limit": limit.words, "data-latest": latestNews(team) },
    h("label", `A .py file, or a .zip or .tar.gz of the bot's folder, of up to ${limit.words}`, h("input", { type: "file", name: "file", accept: ".py,.zip,.gz,.tgz,.tar", required: true })),
    h("label", "The bot's name", h("input", name)),
    h("div", h("button.main", { disabled: work.sent !== null && work.sent < 1 }, "Upload")),
    h("p.faint", "Your last upload that passes its trial is the one that counts."),
  );
}

/** When the server last received or refused something of this team's, by its own clock. */
const latestNews = ({ uploads, refusal }) => Math.max(refusal?.time ?? 0, ...uploads.map(({ arrived }) => arrived));

/** This tab's verdict has the most detail, so it is shown for as long as it is the latest word. */
function stillHolds(verdict, team) {
  if (latestNews(team) > (verdict.received ?? verdict.latest)) return false;
  const upload = team.uploads.find(({ arrived }) => arrived === verdict.received);
  if (!upload || upload.state === "waiting") return true;
  return !verdict.waiting && !isWithdrawn(upload, team);
}

const isWithdrawn = ({ state, name }, { bots, entered }) =>
  state === "dropped" || (state === "accepted" && bots.includes(name) && !entered.includes(name));

// What the server says holds after a reload too, and after a teammate's upload.
function outcome(team) {
  const { uploads, refusal } = team;
  const { sent, verdict } = work;
  const waiting = uploads.filter(({ state }) => state === "waiting");
  const last = uploads.find(({ state }) => state !== "waiting");
  let said = refusal ? judgement("bad", `Your last submission was refused: ${refusal.reason}`) : last && judged(last, team);
  if (sent !== null && sent < 1) said = h("p", `Sending: ${Math.floor(100 * sent)}%`);
  else if (sent !== null) said = !waiting.length && h("p", "The server is reading it…");
  else if (verdict && stillHolds(verdict, team)) {
    const kind = verdict.waiting ? "faint" : verdict.accepted ? "accepted" : "bad";
    said = [judgement(kind, verdict.verdict ?? verdict.message), printed(verdict.output)];
  }
  return h("div.outcome", { role: "status" }, said, waiting.map(queued));
}

const received = ({ name, arrived }) => `${name}, received at ${localTime(arrived)},`;
const printed = (output) => (output ? h("pre", { tabindex: 0 }, output) : null);

function queued(upload) {
  const now = upload.stage ? `The server is ${upload.stage}…` : "It is judged even if you leave now.";
  return h("p.waiting", words(`${received(upload)} is waiting for its verdict. ${now}`));
}

function judged(upload, team) {
  if (upload.state === "refused") return [judgement("bad", `${received(upload)} was refused: ${upload.reason}`), printed(upload.output)];
  if (!isWithdrawn(upload, team)) return h("p.accepted", words(`${received(upload)} was accepted.`));
  const left = team.entered.length ? "" : " Your team now has no bot in the contest.";
  return h("p", words(`${received(upload)} was withdrawn.${left}`));
}

/** Any advice follows the first line, and may be long. */
function judgement(kind, text) {
  const [first, ...advice] = inLocalTime(text).split("\n");
  return [h(`p.${kind}`, words(first)), advice.length > 0 && h("p.advice", words(advice.join("\n")))];
}

function versions(rows, closed) {
  if (!rows.length) return nothing("You have no bot yet.");
  const button = (action, name, label) => h("button", { type: "button", "data-do": action, "data-name": name }, label);
  // The server keeps one log for a bot, whatever its version.
  const hasLog = (row) => row === rows.find(({ name, uploaded }) => uploaded && name === row.name);
  const line = (row) => {
    const [playing, numbered] = [row.state === "in the table", `${row.name}@${row.version ?? 1}`];
    return [
      [
        h("div", botLink(row.name, row.version), " ", playing && light(row.online)),
        h("div", versionLink(row), h("span.faint", ` ${row.state} · ${row.arrived === null ? "-" : localTime(1000 * row.arrived)}`)),
        h(
          "div.tools",
          row.uploaded && button("code", numbered, "Download the code"),
          hasLog(row) && button("output", row.name, "Output"),
          playing && !(closed && row.uploaded) && button("withdraw", row.name, "Withdraw"),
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
    h("div.heading", h("h2", words(`What ${output.name} printed last, in any version`)), h("div.tools", button("log", "Download it all"), button("close", "Close"))),
    output.text ? h("pre", { tabindex: 0 }, output.text) : nothing("It has printed nothing."),
  );
}

function terms(lines) {
  const line = (text) => {
    const [, label, rest] = text.match(/^(Deadline|Clock|Programs|Packages): (.*)/s) ?? [];
    if (label === "Packages") return h("details", h("summary", "Python packages"), h("p.faint", rest));
    return h("p", label ? [h("strong", `${label}: `), rest] : text);
  };
  return h("div.prose", lines.map(inLocalTime).map(line));
}
