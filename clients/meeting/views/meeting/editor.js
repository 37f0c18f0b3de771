// The timeline's card, with undo, the second pass and zoom.

import { dismiss } from "../../common/dialogs.js";
import { button, h } from "../../common/dom.js";
import { takeSecondPass } from "./corrections.js";
import { offerToCorrectStore } from "./enrollments.js";
import { Timeline } from "./timeline.js";

export class Editor {
  #screen;
  #timeline;
  #tools;
  #empty = h("p.empty", "Start the microphone, or drop a recording anywhere on this page.", h("br"),
    "Enrolled people appear by name; everyone else as Speaker 1, Speaker 2 and so on.");
  #buttons = {
    undo: button("Undo", () => this.#step("undo"), "small"),
    redo: button("Redo", () => this.#step("redo"), "small"),
    revise: button("Second pass", () => takeSecondPass(this.#screen.meeting), "small"),
    farther: button("−", () => this.#zoom(1 / 2), "small", { ariaLabel: "Zoom out" }),
    closer: button("+", () => this.#zoom(2), "small", { ariaLabel: "Zoom in" }),
    whole: button("Whole meeting", () => this.#zoom(0), "small"),
  };

  constructor(screen) {
    [this.#screen, this.#timeline] = [screen, new Timeline(screen)];
    const { undo, redo, revise, farther, closer, whole } = this.#buttons;
    this.#tools = h("div.tools", h("div.group", undo, redo, revise), h("div.group", farther, closer, whole));
    const heading = h("div.heading", h("h2", "Timeline"), this.#tools);
    this.element = h("section.card", { ariaLabel: "Timeline" }, heading, this.#timeline.element, this.#empty);
    addEventListener("keydown", (event) => {
      if (!this.element.isConnected || document.querySelector("dialog")) return;
      if (/^z$/i.test(event.key) && (event.ctrlKey || event.metaKey)) (event.shiftKey ? redo : undo).click();
    });
  }

  show(meeting) {
    const [{ minutes, state }, buttons, { scale }] = [meeting, this.#buttons, this.#timeline];
    this.#empty.hidden = minutes.voices.length > 0;
    this.#tools.hidden = this.#timeline.element.hidden = !this.#empty.hidden;
    this.#timeline.show(meeting);
    for (const [name, edits] of [["undo", minutes.edits], ["redo", minutes.undone]]) {
      Object.assign(buttons[name], { disabled: !edits.length, title: edits.at(-1)?.title ?? "" });
    }
    buttons.revise.disabled = meeting.revising || state === "finishing" || !minutes.view.turns.length;
    buttons.farther.disabled = buttons.whole.disabled = scale.whole;
    buttons.closer.disabled = scale.closest;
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
    dismiss();
    offerToCorrectStore(meeting);
  }
}
