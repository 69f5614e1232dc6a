// Keeping a reader's place on a page that changes under them.

const AFTER_PRESS = 300; // milliseconds; a tap's click comes a moment after the finger has left
const LONGEST_PRESS = 10_000; // a release outside the window may never be reported

const scrolls = new Map(); // by entry of the browser's history
let entry = null;
let press = Promise.resolve();

/** Wait for this before changing the page, or a click would land on another row. */
export async function released() {
  for (let awaited = null; awaited !== press; ) await (awaited = press);
}

/** Call it when the address changes. What it returns scrolls to where the new one was left. */
export function rememberScroll() {
  scrolls.set(entry, scrollY);
  entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const top = scrolls.get(entry) ?? 0;
  return () => scrollTo(0, top);
}

history.scrollRestoration = "manual";
addEventListener("pointerdown", ({ button }) => {
  if (button !== 0) return;
  press = new Promise((release) => {
    const ends = new AbortController();
    const end = (delay) => setTimeout(() => release(ends.abort()), delay);
    for (const kind of ["pointerup", "pointercancel"]) {
      addEventListener(kind, () => end(AFTER_PRESS), { signal: ends.signal });
    }
    addEventListener("click", () => end(0), { signal: ends.signal });
    end(LONGEST_PRESS);
  });
});
