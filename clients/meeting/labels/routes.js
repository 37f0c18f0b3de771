// Which of the minutes' voices each label of one stream stands for.

import { distinct, isNumbered } from "../common/text.js";
import { intersect, total } from "./spans.js";

const LEAST_VOTE_SECONDS = 0.5;

export class Routes {
  #minutes;
  #voices = new Map();
  /** By label, the spans that it was given in audio that an earlier stream had labelled. */
  #replayed = new Map();
  /** By label, the name last asked of the server. */
  #asked = new Map();
  /** Labels that only a second pass has used. The server may yet give such a number to someone else. */
  #revisedOnly = new Map();

  constructor(minutes) {
    this.#minutes = minutes;
  }

  noteReplayed(label, span) {
    if (!this.#replayed.has(label)) this.#replayed.set(label, []);
    this.#replayed.get(label).push(span);
  }

  /** Undefined for a label that is new. */
  find(label) {
    if (this.#voices.has(label)) return this.#voices.get(label);
    const minutes = this.#minutes;
    const enrolled = minutes.enrolled.includes(label);
    const voice = this.#mostHeardAs(label) ?? (enrolled ? minutes.personNamed(label)?.id : undefined);
    if (voice === undefined) return undefined;
    if (enrolled && isNumbered(minutes.personOf(voice).name)) minutes.amendVoice(voice, { name: label });
    this.#voices.set(label, voice);
    return voice;
  }

  findOrAdd(label) {
    if (this.find(label) === undefined) this.#voices.set(label, this.#minutes.addVoice(label));
    return this.#voices.get(label);
  }

  findForRevision(label) {
    const voice = this.find(label) ?? this.#revisedOnly.get(label) ?? this.#minutes.addVoice(label);
    this.#revisedOnly.set(label, voice);
    return voice;
  }

  /** Once all that is replayed has been heard. */
  settle() {
    for (const label of this.#replayed.keys()) this.find(label);
  }

  relabel({ speaker, name, cause }) {
    const [minutes, voice] = [this.#minutes, this.#voices.get(speaker)];
    if (cause === "recognized") minutes.setEnrolled(name, true);
    if (speaker === name) return;
    const spans = this.#replayed.get(speaker) ?? [];
    for (const map of [this.#voices, this.#replayed, this.#asked]) map.delete(speaker);
    if (voice === undefined) return spans.forEach((span) => this.noteReplayed(name, span));
    const other = cause === "named" ? voice : this.find(name);
    if (cause === "named") this.#asked.set(name, name);
    else if (other === undefined) minutes.amendVoice(voice, { name: minutes.freeName(name) });
    else if (other !== voice) minutes.amendVoice(voice, { into: other });
    this.#voices.set(name, other ?? voice);
  }

  /**
   * The commands that hold the server to the user's word on a voice. Merged voices keep a label each,
   * since the server could not part them again for an undo.
   */
  *commands() {
    const { corrected, owners } = this.#minutes.view;
    for (const [speaker, voice] of this.#voices) {
      if (!corrected.has(voice) && !this.#asked.has(speaker)) continue;
      const askedByOthers = [...this.#asked].flatMap(([label, asked]) => (label === speaker ? [] : [asked]));
      const isTaken = (label) => label !== speaker && (this.#voices.has(label) || askedByOthers.includes(label));
      const name = distinct(owners[voice].name, isTaken);
      if (this.#asked.get(speaker) === name) continue;
      this.#asked.set(speaker, name);
      yield { type: "name", speaker, name };
    }
  }

  /** How many more labels the server holds to than there are people behind them. */
  get surplus() {
    const held = [...this.#asked.keys()].map((label) => this.#minutes.personOf(this.#voices.get(label)));
    return held.length - new Set(held).size;
  }

  #mostHeardAs(label) {
    const spans = this.#replayed.get(label)?.toSorted((one, other) => one[0] - other[0]) ?? [];
    const shares = this.#minutes.voices.map((voice) => total(intersect(voice.spans, spans)));
    const most = Math.max(...shares);
    return most >= LEAST_VOTE_SECONDS ? shares.indexOf(most) : undefined;
  }
}
