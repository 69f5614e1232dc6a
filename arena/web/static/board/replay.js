// The replay viewer. It shows the positions that it is given, and knows no rule.

import { h, patch } from "../shared/dom.js";
import { address, setTitles } from "../shared/frame.js";
import { createCurve } from "./curve.js";
import { unpack } from "./game.js";
import { growthCharts } from "./growth.js";
import { createReview } from "./review.js";
import { createTable } from "./table.js";
import { createTransport } from "./transport.js";

const ADDRESS_DELAY = 350; // milliseconds; browsers refuse an address that changes much faster

/**
 * It stops, and lets go of the keyboard, when `signal` is aborted. With `askReview(seat)`, which
 * gives the reviewer's answer, it offers reviews, and starts on those of `reviewSeats` at once.
 * With `keepAddress` it leaves the page's address and titles alone.
 */
export function showReplay(main, data, signal, { askReview, reviewSeats, keepAddress } = {}) {
  const game = unpack(data);
  const shortcuts = askReview ? [{ key: "M", name: "Next mistake", act: () => review.next() }] : [];
  const transport = createTransport(game, show, signal, shortcuts);
  const curve = createCurve(game, transport.go);
  transport.element.prepend(curve.element);
  const table = createTable(game, transport.element);
  const review = askReview && createReview(game, { table, curve, transport }, askReview, signal);
  const charts = h("div.growth");
  let pending = null;
  let known = null;

  function show(n) {
    table.show(game, n);
    curve.show(n);
    patch(charts, growthCharts(game, n));
    review?.show(n);
    if (!keepAddress) pending ??= setTimeout(writeAddress, ADDRESS_DELAY);
  }

  function writeAddress() {
    pending = null;
    if (signal.aborted || location.hash !== known) return; // the visitor has gone elsewhere
    known = `#/games/${game.id}?move=${transport.at()}`;
    history.replaceState(history.state, "", known);
  }

  function readAddress() {
    known = location.hash;
    transport.go(Number.parseInt(address().query.get("move")) || 0);
  }

  const viewer = table.element;
  viewer.append(charts, transport.help);
  viewer.addEventListener("click", ({ target, detail }) => {
    const move = target.closest("[data-move]")?.dataset.move;
    // The first click of two has moved the list, so the second is on another line.
    if (move && detail < 2) transport.go(Number(move));
  });
  main.replaceChildren(viewer);
  if (keepAddress) transport.go(0);
  else {
    setTitles(game.name, `Game ${game.id}`);
    addEventListener("hashchange", readAddress, { signal });
    readAddress();
  }
  if (reviewSeats) review.request(reviewSeats).then(() => transport.at() === 0 && review.showWorst());
}
