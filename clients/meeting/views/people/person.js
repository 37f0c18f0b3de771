// One person's record, and all that can be done to it.

import { request } from "../../common/api.js";
import { avatar } from "../../common/avatar.js";
import { ask, complain, field, nameIn, tell, textInput } from "../../common/dialogs.js";
import { badge, button, facts, fill, h } from "../../common/dom.js";
import { consentField, erase, manage, optOut, rename } from "../../common/store.js";
import { clock, date, inWords } from "../../common/text.js";
import { enrollVoice } from "../enrolling.js";

const CHANGES = 10;
const BANDS = { wide: "Microphone", narrow: "Telephone" };

export const badgesOf = ({ state, locked }) => [
  state === "watchlisted" && badge("watchlist", "bad"),
  state === "opted_out" && badge("opted out"),
  locked && badge("locked", "warn"),
];

export class Person {
  element = h("section.card.record", { ariaLabel: "Person", tabIndex: -1 });
  id = null;
  #name = null;

  /** `onChange` follows a change in the store, and `onShown` one of who is on show. */
  constructor({ onChange, onShown }) {
    Object.assign(this, { onChange, onShown });
  }

  async open(name) {
    this.#name = name;
    try {
      const record = await manage("GET", name);
      const query = { speaker_id: record.id, limit: CHANGES };
      const [{ recordings }, { changes }] = await Promise.all([
        manage("GET", name, "/recordings"),
        request("GET", "v1/changes", { scope: "manage", query }),
      ]);
      if (this.#name !== name) return;
      this.id = record.id;
      this.#draw(record, recordings, changes);
      this.element.focus();
      this.onShown();
    } catch (error) {
      complain(error);
      this.close();
      if (error.code === "not_enrolled") this.onChange();
    }
  }

  close() {
    this.id = this.#name = null;
    fill(this.element);
    this.onShown();
  }

  #draw(record, recordings, changes) {
    const { name, consent } = record;
    const agreed = consent && `${consent.method}, recorded by ${consent.by} on ${date(consent.at)}`;
    const history = changes.map(({ at, action, detail, actor }) =>
      h("li", h("span.main", `${inWords(action)}${detail ? `: ${detail}` : ""}`, h("small", `${date(at)} · by ${actor}`))));
    fill(this.element,
      h("div.title", avatar(name), h("h2", h("bdi", name)), badgesOf(record), button("Close", () => this.close(), "quiet")),
      record.state === "opted_out" ? this.#optedOut(record) : [
        facts(["Consent", agreed ?? "Not recorded"], ["Enrolled", date(record.enrolled_at)], ["Last heard", date(record.last_used_at) ?? "Never"]),
        h("div.group", this.#actions(record)),
        h("h3", "Recordings"),
        h("ul.rows", recordings.map((one, place) => this.#recording(name, one, place + 1))),
      ],
      h("h3", "Latest changes"),
      h("ul.rows", history));
  }

  #optedOut({ name }) {
    const lift = () => this.#confirm(`Lift the opt-out of ${name}?`, "Their name is erased, and can be enrolled again.", "Lift", async () => {
      await manage("DELETE", name, "/opt-out");
      this.#name = null;
    });
    return [h("p.faint", "Their voice is erased. Only the name is kept, so that it cannot be enrolled again."), h("div.group", button("Lift the opt-out", lift, "small"))];
  }

  #actions({ name, state, locked }) {
    const listed = state === "watchlisted";
    const actions = {
      Unlock: locked && (() => this.#do(manage("POST", name, "/unlock"))),
      Rename: () => this.#ask({
        title: `Rename ${name}`,
        body: field("Name", textInput("person", { value: name })),
        submit: async ({ person }) => (this.#name = (await rename(name, nameIn(person))).name),
      }),
      "Add speech": async () => (await enrollVoice(name)) && this.#changed(),
      "Record consent": () => this.#ask({
        title: `Record the consent of ${name}`,
        body: consentField(true),
        submit: ({ consent }) => manage("PUT", name, "/consent", { method: consent.value.trim() }),
      }),
      "Take off the watchlist": listed && (() => this.#do(manage("DELETE", name, "/watchlist"))),
      "Put on the watchlist": !listed && (() => this.#confirm(`Put ${name} on the watchlist?`,
        "Any call with this voice raises an alert, and verifies nobody.", "Put on the watchlist", () => manage("PUT", name, "/watchlist"))),
      "Opt out": () => this.#confirm(`Opt ${name} out?`,
        "Their voice is erased for good, and this name is refused from now on.", "Opt out", () => optOut(name)),
      Erase: () => this.#confirm(`Erase ${name}?`, "Their name and voice are erased for good.", "Erase", async () => {
        await erase(name);
        this.#name = null;
        tell(`${name} is erased.`);
      }),
    };
    return Object.entries(actions).map(([label, act]) => act && button(label, act, label === "Erase" ? "small.bad" : "small"));
  }

  #recording(name, { id, speech_seconds: seconds, band, adapted, added_at: at, source }, number) {
    const remove = () => this.#confirm(`Erase this recording of ${name}?`, "It is erased for good. Their other recordings stay.", "Erase",
      () => manage("DELETE", name, `/recordings/${id}`));
    return h("li",
      h("span.main", `${clock(seconds)} of speech · ${BANDS[band]}`, h("small.name", { title: source }, `${date(at)} · ${source}`)),
      adapted && badge("adapted"),
      button("Erase", remove, "quiet.bad", { ariaLabel: `Erase recording ${number}` }));
  }

  #confirm(title, text, action, submit) {
    return this.#ask({ title, body: h("p", text), action, danger: true, submit });
  }

  async #ask(options) {
    if (await ask({ action: "Save", ...options })) this.#changed();
  }

  #do(change) {
    change.then(() => this.#changed(), complain);
  }

  #changed() {
    if (this.#name) this.open(this.#name);
    else this.close();
    this.onChange();
  }
}
