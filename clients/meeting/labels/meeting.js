// One meeting: its audio, its minutes, and the microphone or recording that they come from.

import { Microphone } from "../audio/microphone.js";
import { Tape } from "../audio/tape.js";
import { complain, tell } from "../common/dialogs.js";
import { clock } from "../common/text.js";
import { Labeller } from "./labeller.js";
import { Minutes } from "./minutes.js";
import { total } from "./spans.js";

const KEPT_SECONDS = 4 * 3600;

export class Meeting {
  /** One of ready, listening, paused, finishing and finished. */
  state = "ready";
  /** The recording's name, if it is not live. */
  file = null;
  /** { name, base64 } */
  transcript = null;
  /** The version of the minutes that was last downloaded. */
  savedVersion = 0;
  microphone = null;
  revising = false;
  #closed = false;
  /** The one that has the microphone. */
  static #listener = null;

  constructor(onChange, { tape = new Tape(), minutes = new Minutes(), ...rest } = {}) {
    Object.assign(this, { onChange, tape, minutes, ...rest });
    this.labeller = new Labeller(tape, minutes, onChange);
  }

  /** Throws if the microphone or the server is not to be had. */
  static async live(onChange) {
    const [meeting, microphone] = [new Meeting(onChange), await Microphone.open()];
    await meeting.labeller.connect().catch((error) => {
      microphone.close();
      throw error;
    });
    meeting.#listen(microphone);
    return meeting;
  }

  static async recorded(onChange, file, tape) {
    const meeting = new Meeting(onChange, { file, tape });
    await meeting.labeller.connect();
    meeting.finish();
    return meeting;
  }

  /** From what `handover` gave before a reload. */
  static restored(onChange, { seconds, minutes, state, ...rest }, { tape, transcript = null } = {}) {
    const meeting = new Meeting(onChange, {
      ...rest,
      transcript,
      tape: tape ? new Tape(tape) : Tape.blank(seconds),
      minutes: new Minutes(tape ? minutes : { ...minutes, settled: seconds }),
      state: rest.file || state === "finished" ? "finished" : "paused",
    });
    if (!tape) tell("The labels are back, but not the audio. Guests who speak again will get new numbers.", { bad: true });
    else if (state === "listening") meeting.resume().catch(complain);
    else meeting.#goOn(state);
    return meeting;
  }

  /** Keeps whatever is said during `work()` out of the live meeting. */
  static async whilePaused(work) {
    const meeting = Meeting.#listener;
    meeting?.pause();
    try {
      return await work();
    } finally {
      meeting?.resume().catch(complain);
    }
  }

  /** How far into the tape the server has listened. */
  get reached() {
    return Math.max(this.minutes.settled, this.labeller.link?.reached ?? 0);
  }

  get handover() {
    const { state, file, savedVersion, minutes, tape, transcript } = this;
    return { plain: { state, file, savedVersion, minutes, seconds: tape.seconds }, secret: { tape, transcript } };
  }

  get unsaved() {
    return this.minutes.view.turns.length > 0 && this.minutes.version !== this.savedVersion;
  }

  async resume() {
    const microphone = await Microphone.open();
    if (this.#closed || this.microphone) microphone.close();
    else this.#listen(microphone);
  }

  pause() {
    this.#release("paused");
    this.#flush().catch(() => {}); // the labeller's fault is on show
  }

  async finish() {
    this.#release("finishing");
    try {
      await this.#flush();
      if (this.tape.held[0] === 0) await this.revise();
    } catch (error) {
      if (this.#closed || this.labeller.gaveUp) return;
      complain(error);
    }
    if (this.state === "finishing") this.#enter("finished");
  }

  /** The second pass. `speakers` is the number of people, if it is known. */
  async revise(speakers) {
    if (this.revising || !this.minutes.view.turns.length) return;
    this.revising = true;
    this.onChange();
    try {
      this.edit({ ...(await this.labeller.revise(speakers)), title: "Took a second pass" });
      const changed = total(this.minutes.view.revised);
      tell(`The second pass ${changed ? `relabelled ${clock(Math.ceil(changed))} of speech` : "changed nothing"}.`);
    } finally {
      this.revising = false;
      this.onChange();
    }
  }

  /** After the labeller has given up. */
  retry() {
    this.labeller.fault = null;
    this.#goOn(this.state);
    this.onChange();
  }

  edit(edit) {
    this.minutes.edit(edit);
    this.edited();
  }

  followStore(former, name) {
    const { minutes } = this;
    const renamed = name && minutes.enrolled.includes(former) && !minutes.personNamed(name) && minutes.personNamed(former);
    minutes.followStore(former, name);
    if (renamed) minutes.edit({ type: "name", voice: renamed.id, name, title: `Named ${former} ${name}` });
    this.edited();
  }

  edited() {
    this.labeller.link?.tellNames();
    this.onChange();
  }

  close() {
    this.#closed = true;
    this.#release("finished");
    this.labeller.close();
  }

  #goOn(state) {
    if (state === "finishing") this.finish();
    else if (state === "paused") this.pause();
  }

  async #flush() {
    if (this.minutes.settled < this.tape.seconds) await this.labeller.flush();
    this.onChange();
  }

  #listen(microphone) {
    const onSamples = (samples) => {
      this.tape.append(samples);
      this.tape.forgetBefore(this.tape.seconds - KEPT_SECONDS);
      this.labeller.feed();
      this.onChange();
    };
    microphone.listen(onSamples, (error) => {
      complain(error);
      this.pause();
    });
    [this.microphone, Meeting.#listener] = [microphone, this];
    this.#enter("listening");
  }

  #release(state) {
    this.microphone?.close();
    this.microphone = null;
    if (Meeting.#listener === this) Meeting.#listener = null;
    this.#enter(state);
  }

  #enter(state) {
    this.state = state;
    this.onChange();
  }
}
