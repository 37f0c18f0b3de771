// Who is speaking now, and what keeps the page from knowing.

import { button, h, setText, setVariables } from "../../common/dom.js";
import { clock, initials } from "../../common/text.js";

const QUIET_AFTER_SECONDS = 1.2;
const BEHIND_SECONDS = 3;
const SILENT_AFTER_SECONDS = 10;

export class Now {
  #avatar = h("span.avatar", { ariaHidden: "true" });
  #status = h("h2.status");
  #headline = h("p.headline", { ariaLive: "polite" });
  #clock = h("time");
  #gauge = h("progress.level");
  #trouble = h("p");
  #retry = button("Try again", null, "quiet");
  #warning = h("div.warning", { role: "alert", hidden: true }, this.#trouble, this.#retry);
  #card = h("section.card.now", { ariaLabel: "Speaking now" },
    this.#avatar, h("div.who", this.#status, this.#headline), h("div.gauges", this.#clock, this.#gauge));
  element = [this.#warning, this.#card];

  show(meeting, { starting }) {
    const { labeller, file, tape, microphone } = meeting;
    const trouble = labeller.fault?.message ?? (labeller.link?.stalled ? "The server does not answer." : "");
    const speaker = !trouble && !starting && speakerOf(meeting);
    const [status, headline] = starting ? ["Starting…", "One moment"] : describe(meeting, speaker, trouble);
    setText(this.#status, status);
    setText(this.#headline, speaker ? speaker.name : headline);
    setText(this.#avatar, speaker ? initials(speaker.name) : "");
    setVariables(this.#card, { colour: speaker?.colour ?? "" }).classList.toggle("speaking", Boolean(speaker));
    setText(this.#clock, clock(tape.seconds));
    this.#gauge.value = file ? meeting.reached / tape.seconds || 0 : (microphone?.level ?? 0);
    this.#gauge.ariaLabel = file ? "Progress" : "Microphone level";
    this.#warning.hidden = !trouble;
    const outlook = labeller.gaveUp ? "The audio is kept here." : "The audio is kept here, and will be labelled once the server is back.";
    setText(this.#trouble, trouble && `${trouble} ${outlook}`);
    Object.assign(this.#retry, { hidden: !labeller.gaveUp, onclick: () => meeting.retry() });
  }
}

function speakerOf({ state, labeller, minutes, tape }) {
  const guess = labeller.link?.provisional;
  if (state !== "listening" || !guess || tape.seconds - guess.end > QUIET_AFTER_SECONDS) return null;
  return minutes.personOf(guess.voice) ?? { name: minutes.freeName(guess.name) };
}

function describe({ state, file, minutes, tape, reached, revising, microphone }, speaker, trouble) {
  const source = file ?? (state === "listening" ? "Listening" : "The microphone is off");
  if (state === "ready") return ["Ready", "Who is speaking?"];
  if (trouble) return [source, "Waiting for the server"];
  if (speaker) return ["Speaking now"];
  if (revising) return [source, "Taking a second pass…"];
  if (state === "finishing") return [source, "Labelling…"];
  if (state === "finished") return [source, minutes.voices.length ? "Finished" : "No speech was found"];
  if (state === "paused") return [source, "Paused"];
  if (tape.seconds - reached > BEHIND_SECONDS) return [source, "Catching up…"];
  return [source, microphone.silentSeconds > SILENT_AFTER_SECONDS ? "Nothing is being heard" : "Nobody is speaking"];
}
