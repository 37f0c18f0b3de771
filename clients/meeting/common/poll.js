// Keeps a view up to date by asking the server again and again.

import { request } from "./api.js";
import { button, fill, h } from "./dom.js";

const PATIENCE_SECONDS = 3;

export class Poll {
  /** Says why the view is out of date, while it is. */
  warning = h("div.warning", { role: "alert" });
  #timer;
  #round = 0;

  /** `show(answer)` gets null while there is no such call. */
  constructor(path, { query, everyMs, show }) {
    Object.assign(this, { path, query, everyMs, show });
  }

  async start(quietly = false) {
    this.stop();
    const round = this.#round;
    let answer, fault;
    try {
      answer = await request("GET", this.path, { scope: "events", query: this.query, quietly, seconds: PATIENCE_SECONDS });
    } catch (error) {
      if (error.code === "no_such_call") answer = null;
      else fault = error;
    }
    if (round !== this.#round) return;
    this.#warn(fault);
    if (!fault) this.show(answer);
    if (!fault?.isAboutAccess) this.#timer = setTimeout(() => this.start(true), this.everyMs);
  }

  stop() {
    this.#round++;
    clearTimeout(this.#timer);
  }

  #warn(fault) {
    if (!fault) return fill(this.warning);
    const text = `This is not up to date. ${fault.code === "unauthorized" ? "A valid token is needed." : fault.message}`;
    if (this.warning.firstChild?.textContent === text) return;
    fill(this.warning, h("p", text), fault.isAboutAccess && button("Give a token", () => this.start(), "quiet"));
  }
}
