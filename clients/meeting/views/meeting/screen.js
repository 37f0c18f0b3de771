// The meeting screen: starts and ends meetings, and keeps the views of the present one drawn.

import { decode } from "../../audio/decode.js";
import { Player } from "../../audio/player.js";
import { ask, complain, dismiss } from "../../common/dialogs.js";
import { button, chooseFiles, h, setText } from "../../common/dom.js";
import { onStoreChange } from "../../common/store.js";
import { Meeting } from "../../labels/meeting.js";
import { enrollVoice } from "../enrolling.js";
import { Downloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { Now } from "./now.js";
import { SelectionBar } from "./selection.js";
import { Talk } from "./talk.js";
import { TRANSCRIPT_FILES, Transcript, isTranscript } from "./transcript.js";

export class MeetingScreen {
  title = "Meeting";
  /** The chosen part of the timeline: { start, end }, and `voice` if it is one person's. */
  selection = null;
  starting = false;
  #drawing = false;

  redraw = () => {
    if (!this.#drawing) requestAnimationFrame(() => this.#draw());
    this.#drawing = true;
  };

  player = new Player(this.redraw);
  #transcript = new Transcript(this);
  #views = [new Now(), new Editor(this), new SelectionBar(this), new Talk(this), this.#transcript, new Downloads(this)];
  #dropHint = h("div.drop-hint", { hidden: true }, "Drop a recording, its transcript, or both");
  #buttons = {
    enroll: button("Enrol a voice", () => enrollVoice()),
    open: button("Open a recording", async () => this.#open(await chooseFiles(`audio/*,video/*,.opus,${TRANSCRIPT_FILES}`, true))),
    clear: button("New meeting", () => this.#begin(() => new Meeting(this.redraw))),
    finish: button("Finish", () => this.meeting.finish()),
    microphone: button("Start microphone", () => this.#useMicrophone(), "primary"),
  };

  element = h("div.screen", h("div.actions", Object.values(this.#buttons)), this.#views.map(({ element }) => element), this.#dropHint);

  /** Takes what `handover` gave before a reload, if anything. */
  constructor(plain, secret) {
    this.meeting = plain ? Meeting.restored(this.redraw, plain, secret) : new Meeting(this.redraw);
    onStoreChange((former, name) => this.meeting.followStore(former, name));
    for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, (event) => this.#drag(event));
    addEventListener("beforeunload", (event) => this.meeting.unsaved && event.preventDefault());
  }

  get handover() {
    return this.meeting.state === "ready" ? {} : this.meeting.handover;
  }

  enter() {
    this.#draw();
  }

  leave() {
    this.player.stop();
  }

  select(selection) {
    this.selection = selection;
    this.redraw();
  }

  play(start, end) {
    try {
      this.player.play(this.meeting.tape, start, end);
    } catch (error) {
      complain(error);
    }
  }

  playOrStop() {
    const { player, selection, meeting } = this;
    if (player.playing) return player.stop();
    const [start, end] = selection ? [selection.start, selection.end] : meeting.tape.held;
    const midway = player.position > start && player.position < end - 0.1;
    this.play(midway ? player.position : start, selection?.end);
  }

  /** Selects and plays. */
  hear(selection) {
    this.select(selection);
    this.play(selection.start, selection.end);
  }

  #draw() {
    this.#drawing = false;
    const [{ state, file }, buttons] = [this.meeting, this.#buttons];
    document.body.classList.toggle("listening", state === "listening");
    if (!this.element.isConnected) return;
    const live = !file && state !== "ready";
    setText(buttons.microphone, !live ? "Start microphone" : state === "listening" ? "Pause" : "Resume");
    buttons.finish.hidden = state !== "listening" && state !== "paused";
    buttons.clear.hidden = state === "ready" || !buttons.finish.hidden;
    for (const one of Object.values(buttons)) one.disabled = this.starting;
    for (const view of this.#views) view.show(this.meeting, this);
    if (this.player.playing) this.redraw();
  }

  #useMicrophone() {
    const { meeting } = this;
    dismiss();
    if (meeting.file || meeting.state === "ready") this.#begin(() => Meeting.live(this.redraw));
    else if (meeting.state === "listening") meeting.pause();
    else meeting.resume().catch(complain);
  }

  async #open(files) {
    const [transcript, recording] = [files.find(isTranscript), files.find((file) => !isTranscript(file))];
    const read = async () => Meeting.recorded(this.redraw, recording.name, await decode(recording));
    if (recording && !(await this.#begin(read))) return;
    if (transcript) this.#transcript.open(transcript);
  }

  /** The present meeting stays until `start()` has given the next. */
  async #begin(start) {
    if (this.starting) return false;
    const body = h("p", "Its labels have not been downloaded.");
    const question = { title: "Discard this meeting?", body, action: "Discard", cancel: "Keep it", danger: true };
    if (this.meeting.unsaved && !(await ask(question))) return false;
    dismiss();
    this.starting = true;
    this.redraw();
    try {
      const next = await start();
      if (this.meeting.state === "ready") next.transcript = this.meeting.transcript;
      this.meeting.close();
      this.player.rewind();
      [this.meeting, this.selection] = [next, null];
      return true;
    } catch (error) {
      complain(error);
      return false;
    } finally {
      this.starting = false;
      this.redraw();
    }
  }

  #drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // or the browser would leave the page to show the file
    this.#dropHint.hidden = event.type !== "dragover";
    const wanted = this.element.isConnected && !document.querySelector("dialog");
    if (event.type === "drop" && wanted) this.#open([...event.dataTransfer.files]);
  }
}
