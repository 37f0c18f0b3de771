// Questions and messages.

import { $, button, fill, h } from "./dom.js";

const GOOD_NEWS_MS = 10000;

export const field = (label, control, hint) => h("div.field", h("label", label, control), hint && h("small", hint));

export const textInput = (name, more = {}) =>
  h("input", { name, required: true, maxLength: 200, pattern: ".*\\S.*", autocomplete: "off", ...more });

export const checkbox = (name, label, hint, checked = false) =>
  h("label.check", h("input", { type: "checkbox", name, checked }), h("span", label, hint && h("small", hint)));

/** A name as the server keeps it. */
export const nameIn = (input) => input.value.trim().normalize();

/**
 * A modal form. It closes once `submit(fields)` has succeeded, unless that gives false. An error shows in the
 * form, with a button for each of its `remedies`: { label, run }.
 */
export class Dialog {
  #fault = h("div.fault", { role: "alert" });
  #outcome = null;
  #busy = false;

  constructor({ title, body, action, danger = false, cancel = "Cancel", submit = () => true }) {
    this.action = h(danger ? "button.danger" : "button.primary", action);
    const leave = button(cancel, () => this.element.close(), "plain", { autofocus: danger });
    this.form = h("form", h("h2", title), body, this.#fault, h("div.buttons", this.action, leave));
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.attempt(() => submit(this.form.elements));
    };
    this.element = document.body.appendChild(h("dialog", { ariaLabel: title }, this.form));
    /** Gives what `submit` gave, or null if the user cancelled. */
    this.closed = new Promise((resolve) => {
      this.element.onclose = () => {
        this.element.remove();
        resolve(this.#outcome);
      };
    });
    this.element.showModal();
    this.form.querySelector("input[pattern][required]")?.select();
  }

  async attempt(work) {
    if (this.#busy) return;
    this.form.ariaBusy = this.#busy = true;
    fill(this.#fault);
    try {
      const outcome = (await work()) ?? true;
      if (outcome === false) return;
      this.#outcome = outcome;
      this.element.close();
    } catch (error) {
      this.fail(error);
    } finally {
      this.form.ariaBusy = this.#busy = false;
    }
  }

  fail(error) {
    if (!this.element.open) return complain(error);
    const remedies = (error.remedies ?? []).map(({ label, run }) => button(label, () => this.attempt(run)));
    fill(this.#fault, h("p", error.message), remedies);
  }
}

export const ask = (options) => new Dialog(options).closed;

let fading;

/** `offer` is a button's { label, run }. Bad news stays until it is dismissed. */
export function tell(message, { bad = false, offer } = {}) {
  const take = () => (dismiss(), offer.run());
  const buttons = [offer && button(offer.label, take, "quiet"), button("Dismiss", dismiss, "quiet")];
  fill($("#notice"), h(bad ? "div.bad" : "div", h("p", message), buttons));
  clearTimeout(fading);
  if (!bad) fading = setTimeout(dismiss, GOOD_NEWS_MS);
}

export const complain = (error) => tell(error.message, { bad: true });

export const dismiss = () => fill($("#notice"));
