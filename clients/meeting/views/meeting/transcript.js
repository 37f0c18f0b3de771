// A transcript's words under their speakers. It follows each correction.

import { avatar } from "../../common/avatar.js";
import { complain, dismiss } from "../../common/dialogs.js";
import { button, chooseFiles, fill, h, setText } from "../../common/dom.js";
import { clock } from "../../common/text.js";
import { bodyOf, write } from "./files.js";

export const TRANSCRIPT_FILES = ".srt,.vtt,.json";
export const isTranscript = ({ name }) => /\.(srt|vtt|json)$/i.test(name);

const LARGEST_MB = 40;

export class Transcript {
  #screen;
  /** What the words on show were asked for: the transcript, and the turns. */
  #asked = [];
  #busy = false;
  /** { start, end, element } */
  #passages = [];
  #playing = null;
  #file = h("span.faint.name");
  #words = h("div.words", { tabIndex: 0 });
  #empty = h("p.empty");
  #open = button("Open a transcript", async () => this.open(...(await chooseFiles(TRANSCRIPT_FILES))), "small");
  #close = button("Close", () => this.#use(null), "small", { ariaLabel: "Close the transcript" });
  element = h("section.card", { ariaLabel: "Transcript" },
    h("div.heading", h("h2", "Transcript"), this.#file, h("div.group", this.#open, this.#close)), this.#words, this.#empty);

  constructor(screen) {
    this.#screen = screen;
  }

  /** A file that the server cannot read leaves the present transcript in place. */
  async open(file) {
    if (!file) return;
    const { meeting } = this.#screen;
    try {
      if (file.size > LARGEST_MB << 20) throw new Error(`A transcript may have ${LARGEST_MB} MB.`);
      const transcript = { name: file.name, base64: await base64Of(file) };
      await write({ ...bodyOf(meeting, "json", transcript), turns: [] });
      dismiss();
      if (meeting === this.#screen.meeting) this.#use(transcript);
    } catch (error) {
      complain(new Error(`${file.name} was not opened. ${error.message}`));
    }
  }

  show(meeting, { player }) {
    const { transcript, minutes, state } = meeting;
    const atRest = state === "finished" || state === "paused";
    setText(this.#file, transcript?.name ?? "");
    this.#close.hidden = !transcript;
    setText(this.#empty, this.#placeholder(transcript, atRest));
    if (transcript !== this.#asked[0] && this.#asked.length) {
      [this.#asked, this.#passages] = [[], []];
      fill(this.#words);
    }
    if (transcript && atRest && minutes.view !== this.#asked[1] && !this.#busy) this.#refresh(meeting);
    this.#mark(player.playing && this.#passages.findLast(({ start, end }) => start <= player.position && player.position < end));
  }

  #placeholder(transcript, atRest) {
    if (!transcript) return "Add SRT, WebVTT or Whisper's JSON from your speech recogniser, to see who said what.";
    if (!atRest) return "The words will show once the recording is labelled.";
    return this.#busy ? "Placing the words…" : "There are no words to show.";
  }

  #use(transcript) {
    this.#screen.meeting.transcript = transcript;
    this.#screen.redraw();
  }

  async #refresh(meeting) {
    const asked = (this.#asked = [meeting.transcript, meeting.minutes.view]);
    this.#busy = true;
    try {
      const { passages } = await write(bodyOf(meeting, "json"));
      if (asked === this.#asked) this.#fill(passages, asked[1].people);
    } catch (error) {
      complain(new Error(`The transcript is not up to date. ${error.message}`));
    }
    this.#busy = false;
    this.#screen.redraw();
  }

  #fill(passages, people) {
    const blocks = [];
    this.#passages = passages.map(({ start, end, speaker, text }, place) => {
      const person = people.find(({ name }) => name === speaker);
      const hear = () => getSelection().isCollapsed && this.#screen.hear({ voice: person?.id, start, end });
      if (speaker !== passages[place - 1]?.speaker) {
        const title = h("h3", h("bdi.name", speaker ?? "Unknown"), button(clock(start), () => this.#screen.play(start), "quiet", { title: "Play from here" }));
        blocks.push(h("div.speech", avatar(speaker ?? "", person?.colour ?? ""), h("div", title, h("p", { dir: "auto" }))));
      }
      const element = h("span", { onclick: hear }, text);
      blocks.at(-1).querySelector("p").append(element, " ");
      return { start, end, element };
    });
    fill(this.#words, blocks);
  }

  #mark(passage) {
    if (passage === this.#playing) return;
    this.#playing?.element?.classList.remove("playing");
    this.#playing = passage;
    if (!passage) return;
    passage.element.classList.add("playing");
    const [top, { scrollTop, clientHeight }] = [passage.element.offsetTop, this.#words];
    if (top < scrollTop || top > scrollTop + clientHeight - 40) this.#words.scrollTop = top - clientHeight / 3;
  }
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
