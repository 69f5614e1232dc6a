// The form that takes an entrant's token.

import { h } from "../shared/dom.js";
import { credentials, keepToken } from "./token.js";

let problem = ""; // why the last token was refused

addEventListener("tokenchange", ({ detail }) => (problem = detail ?? ""));

export function signInForm(lead) {
  const form = h(
    "form.form.sign-in",
    h("p", lead),
    h("label", "Token", h("input", { type: "password", required: true, autocomplete: "off", placeholder: "pga_…" })),
    h("label.tick", h("input", { type: "checkbox" }), "Stay signed in on this computer"),
    h("div", h("button.main", "Sign in")),
    h("p.bad", { role: "alert" }, problem),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [token, lasting] = [form.elements[0].value.trim(), form.elements[1].checked];
    problem = await refusal(token);
    form.querySelector("[role=alert]").textContent = problem;
    if (!problem) keepToken(token, lasting);
  });
  return form;
}

async function refusal(token) {
  if (!/^[!-~]{1,200}$/.test(token)) return "That is not a token. Copy it again: it begins with pga_";
  try {
    const response = await fetch("data/team", { headers: credentials(token) });
    return response.ok ? "" : (await response.json()).message;
  } catch {
    return "The server does not answer. Try again.";
  }
}
