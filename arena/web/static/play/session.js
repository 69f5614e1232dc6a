// The connection to a game in progress. The server holds all of it, so a reload loses nothing.

const RETRY = 1000; // milliseconds

/** Calls `show(news)` whenever the game changes. `news.moves` then has every move so far. */
export function connect(show) {
  let known = null;
  let sent = Promise.resolve();

  async function request(path, options) {
    const { game = "", moves = [], version = 0 } = known ?? {};
    const query = new URLSearchParams({ game, moves: moves.length, version });
    let news = null;
    try {
      const signal = AbortSignal.timeout(30_000);
      news = await (await fetch(`data/play${path}?${query}`, { signal, ...options })).json();
    } catch {
      // The banner says so.
    }
    document.querySelector("#offline").hidden = news !== null;
    if (news?.game) take(news);
    return news;
  }

  function take(news) {
    const same = news.game === known?.game;
    if (same ? news.version <= known.version : !news.setting) return; // it was overtaken
    const { setting, moves } = same ? known : { ...news, moves: [] };
    known = { ...news, setting, moves: [...moves.slice(0, news.first), ...news.moves] };
    show(known);
  }

  async function follow() {
    for (;;) {
      // A browser opens six connections to a server at most, so hidden tabs give theirs up.
      if (document.hidden && known) {
        await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
      }
      if (!(await request(""))?.game) await new Promise((wake) => setTimeout(wake, RETRY));
    }
  }

  /** Actions go in the order of the clicks, each naming the turn that was on the screen. */
  function send(action, fields = {}) {
    const options = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      referrerPolicy: "same-origin", // or some browsers would not say where it comes from
      body: JSON.stringify({ turn: known?.moves.length, ...fields }),
    };
    const answer = sent.then(() => request(`/${action}`, options));
    sent = answer.catch(reportError);
    return answer;
  }

  follow();
  return send;
}
