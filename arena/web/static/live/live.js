// The view for a projector or a stream: the top of the table, beside games that play themselves.

import { nextSecond } from "../league/server.js";
import { h } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { createLeaders } from "./leaders.js";
import { createShowcase } from "./showcase.js";

const [SLOWEST, FASTEST] = [0.1, 1000];

/** It stops when `signal` is aborted. `?speed=2` in the `query` plays the games twice as fast. */
export function liveView(query, signal) {
  const speed = Math.min(Math.max(Number(query.get("speed")) || 1, SLOWEST), FASTEST);
  const [leaders, showcase] = [createLeaders(), createShowcase(speed, signal)];

  function show(league) {
    setTitles(league.name, "Live");
    leaders.show(league);
    showcase.offer(league.games);
  }

  /** While a server is away or starting, what it last sent is better than an empty screen. */
  function showTrouble(answer) {
    if (!answer || answer.pending) return;
    leaders.say(answer.message);
    showcase.offer([]);
  }

  async function keepTime() {
    for (; !signal.aborted; await nextSecond()) leaders.draw();
  }

  keepTime();
  keepAwake(signal);
  return { element: h("div.on-air", leaders.element, showcase.element), show, showTrouble };
}

/** Nobody touches this screen, so it would go dark. Hiding the tab ends the browser's promise. */
function keepAwake(signal) {
  let lock = null;
  const request = () => (lock = navigator.wakeLock?.request("screen").catch(() => null));
  document.addEventListener("visibilitychange", request, { signal });
  signal.addEventListener("abort", async () => (await lock)?.release());
  request();
}
