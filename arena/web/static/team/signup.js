// The form that turns an invite's code into a team and its token.

import { h, words } from "../shared/dom.js";
import { keepToken } from "./token.js";

// The server cannot show a token again, so these outlast each redrawing of the form.
let joined = null;
let problem = "";
let asking = false;

export function signUpForm() {
  const form = h("form.form.sign-up", fields());
  const redraw = () => document.querySelector(".sign-up")?.replaceChildren(...fields());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (joined) {
      const [{ token }, lasting] = [joined, form.elements.lasting.checked];
      joined = null;
      keepToken(token, lasting);
    } else if (!asking) {
      await join(form.elements.code.value, form.elements.team.value);
      if (joined) redraw();
      else form.querySelector(".bad").textContent = problem;
    }
  });
  return form;
}

function fields() {
  if (joined) {
    return [
      h("p", "You are ", words(joined.owner), ". This token is your team's password. Save it now, since it is not shown again:"),
      h("pre.new-token", joined.token),
      h("label.tick", h("input", { type: "checkbox", name: "lasting" }), "Stay signed in on this computer"),
      h("div", h("button.main", "I have saved it")),
    ];
  }
  const text = (name) => h("input", { type: "text", name, required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  return [
    h("p", "New here? With the organiser's invite, take a name that everyone will see."),
    h("label", "Invite code", text("code")),
    h("label", "Team name", text("team")),
    h("div", h("button.main", "Sign up")),
    h("p.bad", { "aria-live": "assertive" }, problem),
  ];
}

async function join(code, name) {
  asking = true;
  try {
    const response = await fetch("data/team/join", { method: "POST", body: JSON.stringify({ code, name }) });
    const answer = await response.json();
    [joined, problem] = answer.token ? [answer, ""] : [null, answer.message];
  } catch {
    problem = "The server does not answer. Try again.";
  }
  asking = false;
}
