// What is around every view: the titles, the address, and light or dark.

export function setTitles(league, view) {
  const name = league || "Power Grid Arena";
  document.querySelector("#league").textContent = name;
  document.title = view ? `${view} · ${name}` : name;
}

/** "#/games/17?move=3" is the path "/games/17" with a query. */
export function address() {
  const [path, query] = location.hash.slice(1).split("?");
  return { path: path || "/", query: new URLSearchParams(query) };
}

/** The system's theme holds until the button is pressed. */
export function offerThemes() {
  const root = document.documentElement;
  const chosen = storage((kept) => kept.getItem("theme"));
  if (chosen) root.style.colorScheme = chosen;
  document.querySelector("#theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
    root.style.colorScheme = theme === system ? "" : theme;
    storage((kept) => kept.setItem("theme", root.style.colorScheme));
  });
}

export function storage(use, store = "localStorage") {
  try {
    return use(window[store]);
  } catch {
    return null; // a browser may refuse it, and the choice then lasts for this visit
  }
}
