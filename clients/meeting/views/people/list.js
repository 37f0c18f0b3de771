// The people screen: a list to search, beside one person's record.

import { request } from "../../common/api.js";
import { avatar } from "../../common/avatar.js";
import { Rows, button, fill, h, setText } from "../../common/dom.js";
import { clock, counted } from "../../common/text.js";
import { enrollVoice } from "../enrolling.js";
import { Person, badgesOf } from "./person.js";

const PAGE = 50;
const TYPING_MS = 200;
const STATES = { "": "Enrolled", watchlisted: "On the watchlist", opted_out: "Opted out" };

export class PeopleScreen {
  title = "People";
  #people = [];
  #next = null;
  #round = 0;
  #typing;
  #search = h("input", { type: "search", ariaLabel: "Search by name", placeholder: "Search by name", maxLength: 200 });
  #state = h("select", { ariaLabel: "Show" }, Object.entries(STATES).map(([state, title]) => new Option(title, state)));
  #warning = h("div.warning", { role: "alert" });
  #list = h("ul.rows");
  #empty = h("p.empty", "Loading…");
  #more = button("Show more", () => this.#load(this.#next), "quiet", { hidden: true });
  #person = new Person({ onChange: () => this.#load(), onShown: () => this.#draw() });
  #rows = new Rows(this.#list, {
    key: ({ id }) => id,
    create: () => h("li", h("button.row", { type: "button" })),
    update: ({ firstChild: row }, one) => {
      const amount = one.recordings > 0 && h("small", `${counted(one.recordings, "recording")} · ${clock(one.speech_seconds)}`);
      fill(row, avatar(one.name), h("span.main", h("bdi.name", one.name), amount), badgesOf(one));
      Object.assign(row, { ariaCurrent: one.shown, onclick: () => this.#person.open(one.name) });
    },
  });

  element = h("div.screen",
    h("div.actions", this.#search, this.#state, button("Enrol a voice", () => this.#enroll(), "primary")),
    this.#warning,
    h("div.columns", h("section.card.list", { ariaLabel: "People" }, this.#list, this.#empty, this.#more), this.#person.element));

  enter() {
    this.#search.oninput = this.#state.onchange = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => (this.#person.close(), this.#load()), TYPING_MS);
    };
    this.#load();
  }

  leave() {
    clearTimeout(this.#typing);
  }

  async #enroll() {
    const name = await enrollVoice();
    if (name) await this.#load().then(() => this.#person.open(name));
  }

  /** `next` is the path of a further page. */
  async #load(next) {
    const round = ++this.#round;
    const query = next ? {} : { search: this.#search.value.trim(), state: this.#state.value, limit: PAGE };
    try {
      const page = await request("GET", next?.slice(1) ?? "v1/speakers", { scope: "manage", query });
      if (round !== this.#round) return;
      [this.#people, this.#next] = [[...(next ? this.#people : []), ...page.speakers], page.next];
      fill(this.#warning);
      setText(this.#empty, query.search || query.state ? "Nobody was found." : "Nobody is enrolled yet.");
      this.#draw();
    } catch (error) {
      fill(this.#warning, h("p", error.message), button("Try again", () => this.#load(), "quiet"));
      setText(this.#empty, "The list could not be read.");
    }
  }

  #draw() {
    this.#rows.show(this.#people.map((one) => ({ ...one, shown: one.id === this.#person.id })));
    this.#more.hidden = !this.#next;
  }
}
