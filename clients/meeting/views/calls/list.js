// The calls screen: live calls, then those that have ended.

import { Rows, badge, fill, h, setText } from "../../common/dom.js";
import { Poll } from "../../common/poll.js";
import { counted, date, inWords } from "../../common/text.js";
import { decisiveClaim, identityOf, lengthOf, verdictOf } from "./outcome.js";

const MOST = 500;
const EVERY_MS = 1500;

export class CallsScreen {
  title = "Calls";
  #calls = [];
  #search = h("input", { type: "search", ariaLabel: "Search by id or name", placeholder: "Search by id or name", oninput: () => this.#draw() });
  #live = new Table("Live calls", "No call is live. Point a carrier at this server, and its calls show here.");
  #ended = new Table("Recent calls", "No call has ended in the last day.");
  #poll = new Poll("v1/calls", {
    query: { limit: MOST },
    everyMs: EVERY_MS,
    show: ({ calls }) => {
      this.#calls = calls;
      this.#draw();
    },
  });

  element = h("div.screen", h("div.actions", this.#search), this.#poll.warning, this.#live.element, this.#ended.element);

  enter() {
    this.#poll.start();
  }

  leave() {
    this.#poll.stop();
  }

  #draw() {
    const wanted = this.#search.value.trim().toLowerCase();
    const words = ({ call, speaker, enrolled, alerts, claims }) => [call, speaker, enrolled, ...alerts, ...claims.map(({ claim }) => claim)];
    const found = this.#calls.filter((call) => words(call).some((word) => word?.toLowerCase().includes(wanted)));
    const alertsFirst = (one, other) => Math.sign(other.alerts.length) - Math.sign(one.alerts.length);
    this.#live.show(found.filter((call) => !call.ended_at).sort(alertsFirst), wanted);
    this.#ended.show(found.filter((call) => call.ended_at), wanted);
  }
}

class Table {
  #count = h("span.faint");
  #list = h("ul.rows");
  #empty = h("p.empty", "Nothing has been read yet.");
  #rows = new Rows(this.#list, {
    key: ({ stream }) => stream,
    create: ({ stream }) => h("li", h("a.row.call", { href: `#/calls/${encodeURIComponent(stream)}` }, h("span.main"), h("span.name"), h("span.group"), h("time"))),
    update,
  });

  constructor(title, none) {
    this.none = none;
    this.element = h("section.card.perishable", { ariaLabel: title }, h("div.heading", h("h2", title), this.#count), this.#list, this.#empty);
  }

  show(calls, searching) {
    setText(this.#count, calls.length ? counted(calls.length, "call") : "");
    setText(this.#empty, searching ? "No such call was found." : this.none);
    this.#rows.show(calls.map((call) => ({ ...call, length: lengthOf(call) })));
  }
}

function update({ firstChild: row }, call) {
  const [main, identity, marks, length] = row.children;
  const claim = decisiveClaim(call);
  const verdict = claim && verdictOf(claim);
  fill(main, h("bdi.name", call.call), h("small", [call.route, date(call.started_at)].filter(Boolean).join(" · ")));
  fill(identity, identityOf(call) ? h("bdi", identityOf(call)) : call.mode === "identify" && h("span.faint", "Not identified"));
  fill(marks,
    call.alerts.map((name) => badge(`Alert: ${name}`, "bad")),
    claim && badge(`${verdict.title}: ${claim.claim}`, verdict.tone),
    call.enrolled && badge(`Enrolled: ${call.enrolled}`),
    call.error && badge(inWords(call.error), "warn"));
  setText(length, call.length);
}
