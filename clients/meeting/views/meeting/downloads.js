// Downloads a meeting, with its corrections.

import { tell } from "../../common/dialogs.js";
import { button, h } from "../../common/dom.js";
import { bodyOf, stemOf, write } from "./files.js";

const FORMATS = { txt: "Text", srt: "SRT", vtt: "WebVTT", jsonl: "JSON lines", rttm: "RTTM" };

export class Downloads {
  constructor(screen) {
    const buttons = Object.entries(FORMATS).map(([format, title]) => button(title, () => download(screen.meeting, format), "small"));
    this.element = h("section.card.heading", { ariaLabel: "Download" }, h("h2", "Download"), h("div.group", buttons));
  }

  show({ minutes }) {
    this.element.hidden = !minutes.view.turns.length;
  }
}

async function download(meeting, format) {
  const [{ version }, body] = [meeting.minutes, bodyOf(meeting, format)];
  const save = (blob, suffix) => {
    const href = URL.createObjectURL(blob);
    h("a", { href, download: `${stemOf(meeting)}.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    meeting.savedVersion = version;
  };
  try {
    save(await write(body), format);
  } catch (error) {
    const offer = { label: "Save the turns as JSON", run: () => save(new Blob([JSON.stringify(body)]), "turns.json") };
    tell(`The file was not written. ${error.message}`, { bad: true, offer });
  }
}
