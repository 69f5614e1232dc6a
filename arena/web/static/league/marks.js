// The mark sheet of a league that has baselines.

import { h, words } from "../shared/dom.js";
import { figures, panel } from "./parts.js";

export function markSheet({ baselines, rows }) {
  // A column that is empty for every team, such as the time of a hand-in, is left out.
  const used = rows[0].record.map((_, n) => rows.some(({ record }) => record[n][1]));
  const shown = (record) => record.filter((_, n) => used[n]);
  const line = ({ name, status, shares, record }) => [
    [words(name), status !== "rated" && [" ", h("span.bad", status)]],
    ...shares.map(([share, interval]) => [h("strong", share), " ", h("span.faint", interval)]),
    ...shown(record).map(([, value]) => words(value)),
  ];
  const titles = shown(rows[0].record).map(([title]) => title);
  return panel(
    "Marks",
    null,
    figures(["Team", ...baselines.map((name) => words(name)), ...titles], rows.map(line)),
    h("p.note", "How often the team finished above that baseline, with the 95% interval."),
  );
}
