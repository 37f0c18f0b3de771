// The talk-time list. Rows keep their places, so that a button does not move under the pointer.

import { avatar } from "../../common/avatar.js";
import { Rows, badge, button, fill, h, setText, setVariables } from "../../common/dom.js";
import { clock, counted } from "../../common/text.js";
import { mergeLabel, removeSpeech, splitLabel } from "./corrections.js";
import { nameLabel } from "./naming.js";

export class Talk {
  #total = h("span.faint");
  #list = h("ul.talk");
  element = h("section.card", { ariaLabel: "Talk time" }, h("div.heading", h("h2", "Talk time"), this.#total), this.#list,
    h("p.empty", "Nobody has spoken yet."));
  #rows;

  constructor(screen) {
    const actions = {
      Name: (voice) => nameLabel(screen.meeting, voice),
      Merge: (voice) => mergeLabel(screen.meeting, voice),
      Split: (voice) => splitLabel(screen, voice),
      Remove: (voice) => removeSpeech(screen.meeting, voice, screen.meeting.minutes.personOf(voice).spans),
    };
    const create = ({ id, colour }) => {
      const buttons = Object.entries(actions).map(([label, act]) => button(label, () => act(id), "quiet"));
      const parts = [h("div.label"), h("progress", { ariaHidden: "true" }), h("span.seconds"), h("span.share"), h("div.links", buttons)];
      return setVariables(h("li", parts), { colour });
    };
    this.#rows = new Rows(this.#list, { key: ({ id }) => id, create, update });
  }

  show({ minutes }) {
    const { people } = minutes.view;
    const total = people.reduce((sum, { seconds }) => sum + seconds, 0);
    const rows = people.map(({ id, name, colour, seconds }) => ({
      id, name, colour,
      seconds: Math.round(seconds),
      percent: Math.round((100 * seconds) / total),
      enrolled: minutes.enrolled.includes(name),
      storedAs: minutes.misnamed(id)[0]?.name,
      alone: people.length < 2,
    }));
    this.#rows.show(rows);
    setText(this.#total, total ? `${counted(people.length, "person", "people")} · ${clock(Math.round(total))} of speech` : "");
  }
}

function update(row, { name, colour, seconds, percent, enrolled, storedAs, alone }) {
  const [label, bar, time, share, links] = row.children;
  const mark = storedAs ? badge(`enrolled as ${storedAs}`, "warn") : enrolled && badge("enrolled");
  fill(label, avatar(name, colour), h("bdi.name", { title: name }, name), mark);
  bar.value = percent / 100;
  setText(time, clock(seconds));
  setText(share, `${percent}%`);
  for (const link of links.children) {
    Object.assign(link, { ariaLabel: `${link.textContent} ${name}`, disabled: alone && link.textContent === "Merge" });
  }
}
