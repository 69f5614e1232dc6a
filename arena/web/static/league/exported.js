// Gives the server's answers from the files of an exported site.

const NO_BOT = { message: "This league has no such bot." };
const NO_GAME = { message: "This site has no such game." };
const NO_PAGE = { message: "There is no such page." };

const kept = new Map(); // the two files that many answers need

/** The text that the server would send for this address, or null if a file cannot be fetched. */
export async function exportedAnswer(path) {
  const [, route, query] = path.match(/^data\/(\w+)\?(.*)$/);
  try {
    return JSON.stringify(await ROUTES[route](new URLSearchParams(query)));
  } catch {
    return null;
  }
}

const ROUTES = {
  names: () => file("names"),
  live: () => file("live"),
  league: async (query) => (await file(`league/${number(query, "page") ?? 1}`)) ?? NO_PAGE,

  async bot(query) {
    const bot = await findBot(query.get("name"));
    const id = bot?.ids[(number(query, "version") ?? bot.shown) - 1];
    return id ? ((await file(`bots/${id}-${number(query, "page") ?? 1}`)) ?? NO_PAGE) : NO_BOT;
  },

  async replay(query) {
    const game = (await file(`games/${number(query, "game")}`)) ?? NO_GAME;
    return game.map ? { ...game, map: await file(`maps/${game.map}`) } : game;
  },

  async games(query) {
    const [{ name, page }, all] = await Promise.all([once("site"), once("games")]);
    const [bot, version, faults] = [query.get("bot"), number(query, "version"), query.has("faults")];
    const known = bot && (await findBot(bot));
    if (bot && !known) return NO_BOT;
    const wanted = (seat) =>
      (!faults || seat.fault) && (!bot || (seat.bot === bot && (!version || (seat.version ?? 1) === version)));
    const found = all.filter(({ seats }) => seats.some(wanted));
    const [before, after] = [number(query, "before") ?? Infinity, number(query, "after")];
    let games = after === null ? [] : found.filter(({ id }) => id > after).slice(0, page);
    if (games.length < page) games = found.filter(({ id }) => id < before).slice(-page);
    const count = faults ? found.flatMap(({ seats }) => seats.filter(wanted)).length : found.length;
    const end = (n) => (games.length && games.at(n) !== found.at(n) ? games.at(n).id : null);
    return {
      games: games.toReversed(),
      newer: end(-1),
      older: end(0),
      name,
      partial: known?.uncounted?.some((number) => !version || number === version),
      total: `${count.toLocaleString("en")} ${faults ? "fault" : "game"}${count === 1 ? "" : "s"}`,
    };
  },
};

const number = (query, key) => (/^\d+$/.test(query.get(key)) ? Number(query.get(key)) : null);

const findBot = async (name) => (await once("site")).bots.find((bot) => bot.name === name);

async function once(name) {
  if (!kept.get(name)) kept.set(name, await file(name));
  return kept.get(name);
}

/** A file's value, or null if the site has no such file. */
async function file(name) {
  const response = await fetch(`data/${name}.json.gz`, { cache: "no-cache" });
  // Some hosts say "forbidden" for a missing file, and others send their front page.
  if ([403, 404].includes(response.status)) return null;
  if (!response.ok) throw new Error(response.statusText);
  const blob = await response.blob();
  const [first] = new Uint8Array(await blob.slice(0, 1).arrayBuffer());
  if (first === "<".charCodeAt(0)) return null;
  // If the server declared it as gzip, the browser has unpacked it already.
  const body = first === 0x1f ? blob.stream().pipeThrough(new DecompressionStream("gzip")) : blob;
  return new Response(body).json();
}
