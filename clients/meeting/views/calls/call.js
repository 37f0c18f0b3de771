// One call, with its verdict large enough to read at a glance. An agent's view only reads.

import { request, segment } from "../../common/api.js";
import { ask, complain, field, nameIn, tell, textInput } from "../../common/dialogs.js";
import { badge, button, facts, fill, h, setText } from "../../common/dom.js";
import { Poll } from "../../common/poll.js";
import { clock, date, inWords } from "../../common/text.js";
import { headlineOf, identityOf, lengthOf, verdictOf } from "./outcome.js";

const EVERY_MS = 700;
const SIGNS = { good: "✓", bad: "✕", warn: "!", neutral: "…" };
const AWAITED = { title: "Waiting for the call", tone: "neutral", text: "No live or recent call has this id yet." };

export class CallScreen {
  title = "Call";
  #path;
  #poll;
  #drawn;
  #state = h("p.status");
  #sign = h("span.sign", { ariaHidden: "true" });
  #headline = h("h2.headline");
  #text = h("p");
  #verdict = h("section.card.verdict.perishable", { ariaLabel: "Verdict" },
    this.#sign, h("div", this.#state, h("div", { role: "status" }, this.#headline, this.#text)));
  #details = h("section.card.record.perishable", { ariaLabel: "Call" });
  #verify = button("Verify a name", () => this.#claim(), "primary", { disabled: true });

  constructor(id, { forAgent = false } = {}) {
    [this.id, this.#path] = [id, `v1/calls/${segment(id)}`];
    this.#poll = new Poll(this.#path, { everyMs: EVERY_MS, show: (call) => this.#draw(call) });
    const actions = h("div.actions", h("a.back", { href: "#/calls" }, "All calls"), button("Link for an agent", () => this.#share().catch(complain)), this.#verify);
    this.element = h("div.screen", !forAgent && actions, this.#poll.warning, this.#verdict, this.#details);
    this.#show({ ...AWAITED, text: "" });
  }

  enter() {
    this.#poll.start();
  }

  leave() {
    this.#poll.stop();
  }

  #show({ title, tone, text }) {
    this.#verdict.dataset.tone = tone;
    setText(this.#sign, SIGNS[tone]);
    setText(this.#headline, title);
    setText(this.#text, text);
  }

  #draw(call) {
    this.#show(call ? headlineOf(call) : AWAITED);
    this.#verify.disabled = !call || Boolean(call.ended_at);
    // Once the call has ended or its server is lost, nothing would revoke an accept.
    this.#verdict.classList.toggle("over", Boolean(call?.ended_at));
    setText(this.#state, call ? `${call.ended_at ? "Ended, and no longer watched" : "Live"} · ${lengthOf(call)}` : "");
    if (this.#drawn === (this.#drawn = JSON.stringify(call))) return;
    const claims = call?.claims.map((claim) => {
      const { title, tone, text } = verdictOf(claim);
      return h("li", h("span.main", text, h("small", `At ${clock(claim.time)}`)), badge(title, tone));
    });
    fill(this.#details, call && [
      facts(["Call", call.call], ["Carrier", call.route], ["Started", date(call.started_at)], ["Sounds like", identityOf(call)],
        ["Ended by", call.reason && inWords(call.reason)]),
      claims.length > 0 && [h("h3", "Claims"), h("ul.rows", claims)],
    ]);
  }

  #claim() {
    return ask({
      title: "Who does the caller say they are?",
      body: field("Name", textInput("person"), "A failure counts towards locking that name."),
      action: "Verify",
      submit: async ({ person }) => {
        const json = { name: nameIn(person), again: true };
        const { final } = await request("POST", `${this.#path}/claim`, { scope: "verify", json });
        if (!final) tell("The caller must say more. The verdict will show here.");
      },
    });
  }

  async #share() {
    const { token, expires_at: expiry } = await request("POST", `${this.#path}/token`, { scope: "events" }).catch((error) => {
      if (error.code === "conflict") return {}; // the server has no token set
      throw error;
    });
    const value = new URL(`#/agent/${encodeURIComponent(this.id)}${token ? `?token=${token}` : ""}`, location).href;
    const link = textInput("link", { value, readOnly: true, maxLength: value.length });
    return ask({
      title: "Link for an agent",
      body: field("Link", link, token ? `It shows this call alone, until ${date(expiry)}.` : "It works on this computer alone."),
      action: "Copy",
      cancel: "Close",
      submit: async () => {
        if (!navigator.clipboard) throw new Error("Without HTTPS the browser does not let a page copy. Copy the link yourself.");
        await navigator.clipboard.writeText(value);
        tell("The link is copied.");
      },
    });
  }
}
