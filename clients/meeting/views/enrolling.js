// The dialog that enrols one person, from the microphone or a file.

import { Microphone } from "../audio/microphone.js";
import { RATE, Tape } from "../audio/tape.js";
import { Dialog, field, nameIn, textInput } from "../common/dialogs.js";
import { button, chooseFiles, h, setText } from "../common/dom.js";
import { consentField, enroll, tellEnrolled } from "../common/store.js";
import { Stream } from "../common/stream.js";
import { counted } from "../common/text.js";
import { Meeting } from "../labels/meeting.js";

const ENOUGH_SECONDS = 20;
const SILENT_AFTER_SECONDS = 2;
const UNCOUNTED_AFTER_SECONDS = 4;

/** Gives the name that was enrolled, or null. */
export const enrollVoice = (name = "") => Meeting.whilePaused(() => new Enrolling(name).finished);

// The stream only counts the speech. The tape is what is stored, so a refusal needs no second recording.
class Enrolling {
  #tape = null;
  #microphone = null;
  #stream = null;
  #progress = null;
  #stored = null;
  #level = h("progress.level", { value: 0, ariaLabel: "Microphone level" });
  #heard = h("progress", { value: 0, ariaLabel: "Speech recorded" });
  #state = h("p", { role: "status" });
  #trouble = h("p.bad", { role: "status" });
  #meters = h("div.meters", { hidden: true }, h("small", "Level"), this.#level, h("small", "Speech"), this.#heard);
  #again = button("Record again", () => this.#dialog.attempt(() => this.#record()), "quiet", { hidden: true });
  #dialog;

  constructor(name) {
    this.#dialog = new Dialog({
      title: name ? `Add speech of ${name}` : "Enrol a voice",
      body: [
        field("Name", textInput("person", { value: name, readOnly: Boolean(name) })),
        consentField(),
        h("p", `One person talks about anything for ${ENOUGH_SECONDS} seconds. Their speech is stored on the server. Ask them first.`),
        this.#meters,
        this.#state,
        this.#trouble,
        h("div.links", button("Use a recording instead", () => this.#useFile(), "quiet"), this.#again),
      ],
      action: "Record",
      submit: () => (this.#tape ? this.#save(this.#tape.read(this.#tape.held)) : this.#record()),
    });
    this.finished = this.#dialog.closed.then(() => (this.#release(), this.#stored));
  }

  get #fields() {
    return this.#dialog.form.elements;
  }

  async #record() {
    this.#release();
    try {
      this.#microphone = await Microphone.open();
      this.#stream = await Stream.open("enroll", { mode: "enroll", name: nameIn(this.#fields.person), sample_rate: RATE });
    } catch (error) {
      this.#release();
      throw error;
    }
    if (!this.#dialog.element.open) return this.#release();
    const onLost = (error) => (this.#release(), this.#dialog.fail(new Error(`Not enrolled. ${error.message}`)));
    [this.#tape, this.#progress] = [new Tape(), null];
    Object.assign(this.#stream, { onEvent: (event) => this.#hear(event), onLost });
    this.#microphone.listen((samples) => {
      const from = this.#tape.seconds;
      this.#tape.append(samples);
      this.#stream.send(this.#tape.read([from, this.#tape.seconds]));
      this.#draw();
    }, onLost);
    this.#draw();
    return false;
  }

  #hear(event) {
    if (event.type !== "progress") return;
    this.#progress = event;
    this.#draw();
    if (event.speech_seconds >= ENOUGH_SECONDS && !event.missing_seconds) this.#dialog.form.requestSubmit();
  }

  async #useFile() {
    if (!this.#dialog.form.reportValidity()) return;
    const [file] = await chooseFiles("audio/*,video/*,.opus");
    if (file) this.#dialog.attempt(() => this.#save(file));
  }

  #save(audio) {
    this.#release();
    const consent = this.#fields.consent.value.trim();
    return enroll(nameIn(this.#fields.person), audio, { consent, onStored: (stored) => this.#done(stored) });
  }

  #done(stored) {
    this.#stored = stored.name;
    tellEnrolled(stored);
  }

  #release() {
    this.#microphone?.close();
    this.#stream?.close();
    this.#microphone = this.#stream = null;
    if (this.#progress?.missing_seconds !== 0) this.#tape = null;
    this.#draw();
  }

  #draw() {
    const { speech_seconds: heard = 0, missing_seconds: missing } = this.#progress ?? {};
    const [microphone, { action }] = [this.#microphone, this.#dialog];
    this.#meters.hidden = !this.#tape;
    this.#again.hidden = !this.#tape || Boolean(microphone);
    this.#level.value = microphone?.level ?? 0;
    this.#heard.value = heard / ENOUGH_SECONDS;
    setText(action, this.#tape ? "Save" : "Record");
    action.disabled = Boolean(this.#tape) && missing !== 0;
    setText(this.#state, this.#tape ? this.#advice(heard, missing) : "");
    setText(this.#trouble, microphone && this.#tape ? this.#diagnosis() : "");
  }

  #diagnosis() {
    if (this.#microphone.silentSeconds > SILENT_AFTER_SECONDS) {
      return "Nothing is being heard. Check that the microphone is the right one, and not muted.";
    }
    const uncounted = this.#tape.seconds - (this.#progress?.time ?? 0) > UNCOUNTED_AFTER_SECONDS;
    return uncounted ? "There is sound, but the server counts no speech. Move closer, or check the connection." : "";
  }

  #advice(heard, missing) {
    if (missing === undefined) return "No speech yet. You can save after a few seconds of it.";
    if (missing) return `Keep talking: ${counted(Math.ceil(missing), "more second")} of speech before you can save.`;
    return `${Math.floor(heard)} s of speech.${this.#microphone ? " That is enough, and more is better." : ""}`;
  }
}
