// The timeline's card: playing, zoom, undo, and what can be done with the selection.

import { button, h, setText } from "../../common/dom.js";
import { preciseClock } from "../../common/text.js";
import { intersect } from "../../labels/spans.js";
import { giveSpeech, removeSpeech, takeSecondPass } from "./corrections.js";
import { offerToCorrectStore } from "./enrollments.js";
import { Timeline } from "./timeline.js";

const HINT = "Click a turn to hear or correct it. Drag along a lane to take a part.";
const STRIPS = { overlap: "Overlap", revised: "Changed by the second pass" };

export class Editor {
  #screen;
  #timeline;
  #selected = h("p", { ariaLive: "polite" });
  #echo = h("small", "The microphone hears the loudspeakers: pause, or wear headphones.");
  #empty = h("p.empty", "Start the microphone, or drop a recording anywhere on this page.", h("br"),
    "Enrolled people appear by name; everyone else as Speaker 1, Speaker 2 and so on.");
  #buttons = {
    undo: button("Undo", () => this.#step("undo"), "small"),
    redo: button("Redo", () => this.#step("redo"), "small"),
    revise: button("Second pass", () => takeSecondPass(this.#screen.meeting), "small"),
    out: button("−", () => this.#zoom(1 / 2), "small", { ariaLabel: "Zoom out" }),
    in: button("+", () => this.#zoom(2), "small", { ariaLabel: "Zoom in" }),
    whole: button("Whole meeting", () => this.#zoom(0), "small"),
    play: button("Play", () => this.#playOrStop(), "small.play"),
    give: button("Give to…", () => this.#correct(giveSpeech), "small"),
    remove: button("Remove", () => this.#correct(removeSpeech), "small"),
  };

  constructor(screen) {
    [this.#screen, this.#timeline] = [screen, new Timeline(screen)];
    const { undo, redo, revise, out, in: closer, whole, play, give, remove } = this.#buttons;
    this.tools = h("div.tools", h("div.group", undo, redo, revise), h("div.group", out, closer, whole));
    this.bar = h("div.selection", play, h("div.what", this.#selected, this.#echo), h("div.group", give, remove));
    const heading = h("div.heading", h("h2", "Timeline"), this.tools);
    this.element = h("section.card", { ariaLabel: "Timeline" }, heading, this.#timeline.element, this.bar, this.#empty);
    addEventListener("keydown", (event) => this.#shortcut(event));
  }

  show(meeting, { selection, player }) {
    const [{ minutes, state }, buttons, { scale }] = [meeting, this.#buttons, this.#timeline];
    this.#empty.hidden = minutes.voices.length > 0;
    this.tools.hidden = this.bar.hidden = this.#timeline.element.hidden = !this.#empty.hidden;
    this.#timeline.show(meeting);
    for (const [name, edits] of [["undo", minutes.edits], ["redo", minutes.undone]]) {
      Object.assign(buttons[name], { disabled: !edits.length, title: edits.at(-1)?.title ?? "" });
    }
    buttons.revise.disabled = meeting.revising || state === "finishing" || !minutes.view.turns.length;
    buttons.out.disabled = buttons.whole.disabled = scale.whole;
    buttons.in.disabled = scale.closest;
    buttons.give.hidden = buttons.remove.hidden = !this.#speech.length;
    setText(buttons.play, player.playing ? "Stop" : "Play");
    const whose = STRIPS[selection?.strip] ?? minutes.personOf(selection?.voice)?.name ?? "Nobody";
    setText(this.#selected, selection ? `${whose}, ${preciseClock(selection.start)} to ${preciseClock(selection.end)}` : HINT);
    this.#selected.className = selection ? "" : "faint";
    this.#echo.hidden = !(selection && state === "listening");
  }

  /** The selected person's spans within the selection. */
  get #speech() {
    const { meeting, selection } = this.#screen;
    const person = meeting.minutes.personOf(selection?.voice);
    return person ? intersect(person.spans, [[selection.start, selection.end]]) : [];
  }

  async #correct(correction) {
    const { meeting, selection, player } = this.#screen;
    player.stop();
    if (await correction(meeting, selection.voice, this.#speech, player.position)) this.#screen.select(null);
  }

  #playOrStop() {
    const { player, selection, meeting } = this.#screen;
    if (player.playing) return player.stop();
    const [start, end] = selection ? [selection.start, selection.end] : meeting.tape.held;
    const midway = player.position > start && player.position < end - 0.1;
    this.#screen.play(midway ? player.position : start, selection?.end);
  }

  #zoom(factor) {
    const { selection } = this.#screen;
    this.#timeline.scale.zoom(factor, selection ? (selection.start + selection.end) / 2 : undefined);
  }

  #step(direction) {
    const { meeting } = this.#screen;
    meeting.minutes[direction]();
    meeting.edited();
    this.#screen.select(null);
    offerToCorrectStore(meeting);
  }

  #shortcut(event) {
    if (!this.element.isConnected || document.querySelector("dialog")) return;
    if (event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey)) {
      this.#buttons[event.shiftKey ? "redo" : "undo"].click();
    } else if (event.key === " " && event.target === this.#timeline.scale.element) {
      event.preventDefault();
      this.#playOrStop();
    }
  }
}
