// The entrant's token. It is kept in the browser, for this tab or until they sign out.

import { storage } from "../shared/frame.js";

const KEY = `token ${location.pathname}`;
const STORES = ["sessionStorage", "localStorage"];

let unstored = null; // in a browser that refuses storage, it lasts until a reload

const token = () => STORES.map((store) => storage((kept) => kept.getItem(KEY), store)).find(Boolean) ?? unstored;

export const signedIn = () => token() !== null;

export const credentials = (given = token()) => (given === null ? {} : { "Arena-Token": given });

export function keepToken(given, lasting) {
  const stored = storage((kept) => kept.setItem(KEY, given) ?? true, STORES[Number(lasting)]);
  unstored = stored ? null : given;
  dispatchEvent(new CustomEvent("tokenchange"));
}

export function forgetToken(why) {
  for (const store of STORES) storage((kept) => kept.removeItem(KEY), store);
  unstored = null;
  dispatchEvent(new CustomEvent("tokenchange", { detail: why }));
}

// Another tab has signed in or out.
addEventListener("storage", ({ key }) => key === KEY && dispatchEvent(new CustomEvent("tokenchange")));
