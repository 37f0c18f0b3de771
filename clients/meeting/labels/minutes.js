// Who spoke when: what the server heard, and the edits on top of it, any of which can be undone.

import { isNumbered } from "../common/text.js";
import { applyEdits } from "./edits.js";
import { extend, intersect, subtract } from "./spans.js";

const EDGE_SECONDS = 0.3; // of a turn, which may hold the neighbour's voice

export class Minutes {
  /** By id: { name, spans }, and `into` once the server has found it to be another voice. */
  voices = [];
  edits = [];
  undone = [];
  /** Labels are final up to this time. */
  settled = 0;
  /** The names that are known to be in the store. */
  enrolled = [];
  /** What was enrolled from this meeting: { voice, name, seconds, consent }. */
  stored = [];
  /** Rises with each change. */
  version = 0;
  #view;

  /** `saved` is the JSON of other minutes. */
  constructor(saved) {
    Object.assign(this, saved);
  }

  /** { people, turns, overlap, revised, ... }: the same object until something changes. */
  get view() {
    return (this.#view ??= applyEdits(this.voices, this.edits));
  }

  personOf(voice) {
    return this.view.owners[voice];
  }

  personNamed(name) {
    return this.view.people.find((person) => person.name === name);
  }

  /** The turns as the server writes them. */
  get records() {
    const rounded = (seconds) => Math.round(seconds * 1000) / 1000;
    return this.view.turns.map(({ start, end, person: { name } }) => {
      return { start: rounded(start), end: rounded(end), speaker: name, enrolled: this.enrolled.includes(name) };
    });
  }

  /** The parts of these spans in which surely one person speaks. */
  alone(spans) {
    const inner = spans.map(([start, end]) => [start + EDGE_SECONDS, end - EDGE_SECONDS]);
    return subtract(inner.filter(([start, end]) => start < end), this.view.overlap);
  }

  /** A number that is taken, as after a reconnection, gives way to the first that is free. */
  freeName(name = "Speaker 1") {
    if (!isNumbered(name) || this.enrolled.includes(name)) return name;
    const taken = [...this.voices.filter(({ into }) => into === undefined), ...this.view.people].map((one) => one.name);
    for (let number = 1; taken.includes(name); number++) name = `Speaker ${number}`;
    return name;
  }

  addVoice(name) {
    this.voices.push({ name: this.freeName(name), spans: [] });
    this.#changed();
    return this.voices.length - 1;
  }

  /** For the server's own corrections: `name` or `into`. */
  amendVoice(voice, change) {
    Object.assign(this.voices[voice], change);
    this.#changed();
  }

  hear(voice, span) {
    extend(this.voices[voice].spans, span);
    this.#changed();
  }

  setEnrolled(name, enrolled) {
    if (this.enrolled.includes(name) === enrolled) return;
    this.enrolled = enrolled ? [...this.enrolled, name] : this.enrolled.filter((other) => other !== name);
    this.#changed();
  }

  followStore(former, name) {
    this.stored = this.stored.map((one) => (one.name === former ? { ...one, name } : one)).filter((one) => one.name);
    this.setEnrolled(former, false);
    if (name) this.setEnrolled(name, true);
  }

  storedFrom(voice) {
    return this.stored.filter((one) => this.personOf(one.voice) === this.personOf(voice));
  }

  /** What was enrolled from a row under another name than it has now. */
  misnamed(voice) {
    return this.storedFrom(voice).filter(({ name }) => name !== this.personOf(voice).name);
  }

  /** The edit that moves these spans of a person's to another voice, or with null to nobody. */
  giving(person, spans, to) {
    const besides = this.view.people.filter((other) => intersect(other.spans, spans).length).map(({ id }) => id);
    return { type: "give", spans, from: person.id, to, besides };
  }

  edit(edit) {
    this.edits.push(edit);
    this.undone = [];
    this.#changed();
  }

  undo(edit = this.edits.at(-1)) {
    if (!this.edits.includes(edit)) return;
    this.edits = this.edits.filter((other) => other !== edit);
    this.undone.push(edit);
    this.#changed();
  }

  redo() {
    if (!this.undone.length) return;
    this.edits.push(this.undone.pop());
    this.#changed();
  }

  #changed() {
    this.#view = undefined;
    this.version++;
  }
}
