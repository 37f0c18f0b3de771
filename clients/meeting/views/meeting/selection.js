// The bar that plays and corrects the selection. It stays in sight beside a long timeline or transcript.

import { button, h, setText } from "../../common/dom.js";
import { preciseClock } from "../../common/text.js";
import { intersect } from "../../labels/spans.js";
import { giveSpeech, removeSpeech } from "./corrections.js";

const HINT = "Click a turn to hear or correct it. Drag along a lane to take a part.";
const STRIPS = { overlap: "Overlap", revised: "Changed by the second pass" };

export class SelectionBar {
  #screen;
  #what = h("p", { ariaLive: "polite" });
  #echo = h("small", "The microphone hears the loudspeakers: pause, or wear headphones.");
  #play = button("Play", () => this.#screen.playOrStop(), "small.play");
  #corrections = h("div.group",
    button("Give to…", () => this.#correct(giveSpeech), "small"),
    button("Remove", () => this.#correct(removeSpeech), "small"));
  element = h("section.card.selection", { ariaLabel: "Selection" },
    this.#play, h("div.what", this.#what, this.#echo), this.#corrections);

  constructor(screen) {
    this.#screen = screen;
  }

  show({ minutes, state }, { selection, player }) {
    const whose = STRIPS[selection?.strip] ?? minutes.personOf(selection?.voice)?.name ?? "Unknown";
    const times = selection && `${preciseClock(selection.start)} to ${preciseClock(selection.end)}`;
    this.element.hidden = !minutes.voices.length;
    this.element.classList.toggle("active", Boolean(selection) || player.playing);
    setText(this.#play, player.playing ? "Stop" : "Play");
    setText(this.#what, selection ? `${whose}, ${times}` : HINT);
    this.#what.className = selection ? "" : "faint";
    this.#echo.hidden = !(selection && state === "listening");
    this.#corrections.hidden = !this.#speech.length;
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
}
