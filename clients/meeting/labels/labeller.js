// Keeps a tape labelled, through as many connections as that takes.

import { Stream } from "../common/stream.js";
import { RATE } from "../audio/tape.js";
import { Link } from "./link.js";

const PASSING_FAULTS = ["unreachable", "shutting_down", "over_capacity", "idle", "store"];
const RETRY_MS = [250, 1000, 2000, 3000];
const WHOLE_REPLAY_SECONDS = 600; // a longer meeting replays only some of each voice, to catch up sooner

export class Labeller {
  link = null;
  /** Why there is no link, while one is wanted. */
  fault = null;
  #connecting = null;
  #closed = false;

  constructor(tape, minutes, onChange) {
    Object.assign(this, { tape, minutes, onChange });
  }

  /** It has stopped trying, since the same would happen again. */
  get gaveUp() {
    return Boolean(this.fault) && !PASSING_FAULTS.includes(this.fault.code);
  }

  /** One attempt. */
  async connect(whole = this.tape.seconds <= WHOLE_REPLAY_SECONDS) {
    const stream = await Stream.open("identify", { mode: "label", sample_rate: RATE, encoding: "s16le" });
    if (this.#closed) return stream.close();
    const { tape, minutes, onChange } = this;
    whole = (whole || !minutes.settled) && tape.held[0] === 0;
    this.link = new Link(stream, { tape, minutes, whole, onChange, onLost: (error) => this.#lose(error) });
    this.fault = null;
    onChange();
  }

  /** Sends what is new on the tape, connecting if need be. */
  feed() {
    if (this.link) this.link.feed();
    else if (!this.gaveUp) this.#linked().catch(() => {});
  }

  flush() {
    return this.#persist((link) => link.flush());
  }

  revise(speakers) {
    if (this.tape.held[0] > 0) throw new Error("A second pass needs all of the audio, which is no longer in the browser.");
    return this.#persist((link) => link.revise(speakers), true);
  }

  close() {
    this.#closed = true;
    this.link?.close();
    this.link = null;
  }

  async #persist(work, whole) {
    for (;;) {
      const link = await this.#linked(whole);
      if (whole && !link.whole) {
        this.link = null;
        link.close();
        continue;
      }
      try {
        return await work(link);
      } catch (error) {
        if (this.link === link || this.gaveUp) throw error;
      }
    }
  }

  async #linked(whole) {
    if (!this.link) await (this.#connecting ??= this.#reconnect(whole).finally(() => (this.#connecting = null)));
    return this.link;
  }

  async #reconnect(whole) {
    for (let tries = 0; !this.link; tries++) {
      if (this.fault) await new Promise((resolve) => setTimeout(resolve, RETRY_MS[tries] ?? RETRY_MS.at(-1)));
      if (this.#closed) throw new Error("The meeting was closed.");
      await this.connect(whole).catch((error) => {
        this.fault = error;
        this.onChange();
        if (this.gaveUp) throw error;
      });
    }
  }

  #lose(error) {
    this.link = null;
    // With nothing left to label, a lost link is no trouble: the next need makes a new one.
    if (this.minutes.settled < this.tape.seconds || !PASSING_FAULTS.includes(error.code)) this.fault = error;
    this.onChange();
  }
}
