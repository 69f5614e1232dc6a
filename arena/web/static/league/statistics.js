// How a bot plays, beside the winners of its games.

import { chart } from "../shared/chart.js";
import { h, sentence } from "../shared/dom.js";
import { figures, panel } from "./parts.js";

export function statistics({ source, findings, rounds, charts, means, outcomes }) {
  const byRound = ({ title, own, winners }) =>
    panel(
      `${title} by round`,
      null,
      chart({
        title: `${title} by round, after building`,
        xs: rounds,
        range: [0, Math.max(...own, ...winners, 1) * 1.05],
        lines: [
          { ys: winners, label: "Winners", look: { "data-series": 7 } },
          { ys: own, label: "This bot", look: { "data-series": 0 } },
        ].filter(({ ys }) => ys.length),
      }),
    );
  return h(
    "section.statistics",
    h("div.title", h("div", h("h2", "How it plays"), h("p.faint", `Means after building, in ${source}`))),
    findings && h("p.panel.findings", sentence(findings)),
    h("div.growth", charts.map(byRound)),
    h(
      "div.growth",
      panel("Beside the winners", null, figures(["Mean", "This bot", "Winners"], means)),
      panel("How its games end", null, figures(null, outcomes)),
    ),
  );
}
