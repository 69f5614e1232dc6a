// Moving through a game, by mouse and keyboard.

import { h, percent } from "../shared/dom.js";

const SPEEDS = [1, 2, 4, 10, 30]; // moves a second
const MOST_MARKS = 20; // rounds that are numbered along the slider
const ICONS = {
  start: "M5 5h2v14H5zM19 5v14L8 12z",
  roundBack: "M12 6v12l-9-6zM21 6v12l-9-6z",
  back: "M15.5 5 17 6.5 11.5 12l5.5 5.5-1.5 1.5-7-7z",
  play: "M8 5v14l11-7z",
  pause: "M6 5h4v14H6zM14 5h4v14h-4z",
  on: "M8.5 5 7 6.5l5.5 5.5L7 17.5 8.5 19l7-7z",
  roundOn: "M3 6v12l9-6zM12 6v12l9-6z",
  end: "M17 5h2v14h-2zM5 5v14l11-7z",
};

/** Calls `show(n)` for each position that it comes to. `shortcuts` are more keys, with no button. */
export function createTransport(game, show, signal, shortcuts = []) {
  let at = 0;
  let timer = null;
  let tabbed = false;
  const starts = game.rounds.map(({ start }) => start);
  const actions = [
    { icon: "start", name: "Start", key: "Home", act: () => go(0) },
    {
      icon: "roundBack",
      name: "Previous round",
      key: "Shift+ArrowLeft",
      act: () => go(starts.findLast((n) => n < at) ?? 0),
    },
    { icon: "back", name: "Previous move", key: "ArrowLeft", act: () => go(at - 1) },
    { icon: "play", name: "Play", key: "Space", act: () => setPlaying(timer === null) },
    { icon: "on", name: "Next move", key: "ArrowRight", act: () => go(at + 1) },
    {
      icon: "roundOn",
      name: "Next round",
      key: "Shift+ArrowRight",
      act: () => go(starts.find((n) => n > at) ?? game.last),
    },
    { icon: "end", name: "End", key: "End", act: () => go(game.last) },
    game.faults.length > 0 && {
      name: "Next fault",
      key: "F",
      act: () => go((game.faults.find(({ move }) => move > at) ?? game.faults[0]).move),
    },
  ].filter(Boolean);
  const keys = [...actions, ...shortcuts];
  const buttons = actions.map(button);
  const play = buttons[actions.findIndex(({ icon }) => icon === "play")];
  const slider = h("input", { type: "range", max: game.last, "aria-label": "Move" });
  const counter = h("span.counter.faint");
  const rounds = h(
    "select",
    { "aria-label": "Round" },
    game.rounds.map(({ round, start }) => h("option", { value: start }, `Round ${round}`)),
  );
  const speed = h(
    "select",
    { "aria-label": "Speed" },
    SPEEDS.map((rate) => h("option", { value: rate, selected: rate === 4 }, `${rate} a second`)),
  );

  function arrive(n) {
    at = Math.min(Math.max(n, 0), game.last);
    slider.value = at;
    rounds.value = starts.findLast((start) => start <= at);
    counter.textContent = `Move ${at} of ${game.last}`;
    show(at);
    if (at === game.last) setPlaying(false);
  }

  function go(n) {
    setPlaying(false);
    arrive(n);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    if (playing && at === game.last) arrive(0);
    timer = playing ? setInterval(() => arrive(at + 1), 1000 / speed.value) : null;
    play.ariaLabel = playing ? "Pause" : "Play";
    play.querySelector("path").setAttribute("d", playing ? ICONS.pause : ICONS.play);
  }

  function press(event) {
    const name =
      event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key;
    const action = keys.find(({ key }) => key === (event.shiftKey ? `Shift+${name}` : name));
    // Someone who has tabbed to a control expects the space bar to work that control.
    const taken = name === "Space" && event.target.matches("button, select") && tabbed;
    if (name === "Tab") tabbed = true;
    if (event.target.closest?.("#search")) return;
    if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action.act();
  }

  addEventListener("keydown", press, { signal });
  addEventListener("pointerdown", () => (tabbed = false), { signal });
  signal.addEventListener("abort", () => setPlaying(false));
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  rounds.addEventListener("change", () => go(Number(rounds.value)));
  speed.addEventListener("change", () => setPlaying(timer !== null));
  const element = h(
    "div.transport",
    h("div.timeline", slider, marks(game)),
    h("div.controls", h("div.buttons", buttons), counter, rounds, speed),
  );
  return { element, help: help(keys), go, at: () => at };
}

function button({ icon, name, key, act }) {
  const element = h(
    "button",
    {
      type: "button",
      class: icon ?? "bad",
      "aria-label": name,
      title: `${name} (${keyName(key)})`,
    },
    icon ? h("svg", { viewBox: "0 0 24 24" }, h("path", { d: ICONS[icon] })) : "Fault",
  );
  element.addEventListener("click", act);
  return element;
}

function marks({ rounds, faults, last }) {
  const every = Math.ceil(rounds.length / MOST_MARKS);
  const mark = (kind, move, title, label) =>
    h(
      "button",
      {
        type: "button",
        class: kind,
        tabindex: -1,
        title,
        "data-move": move,
        style: `left:${percent(move / last)}`,
      },
      label,
    );
  return h(
    "div.marks",
    rounds
      .filter((_, n) => n % every === 0)
      .map(({ round, start }) => mark("round", start, `Round ${round}`, round)),
    faults.map(({ move, name, kind }) => mark("fault", move, `${name}: ${kind}`, "!")),
  );
}

const keyName = (key) => key.replace("ArrowLeft", "←").replace("ArrowRight", "→").replace("+", " ");

const help = (actions) =>
  h(
    "p.keys.faint",
    actions.map(({ key, name }) => h("span", h("kbd", keyName(key)), name)),
  );
