// A lane for each person. It follows the present unless the user has scrolled back.

import { clock, setVariables } from "./parts.js";

const TICK_SECONDS = 10;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class Timeline {
  #minutes;
  #revision;
  #lanes = new Map();
  #bars = [];
  #following = true;
  #provisional = element("div", { className: "turn provisional" });

  constructor(root) {
    for (const part of ["names", "scroller", "sheet", "ruler", "lanes"]) this[part] = root.querySelector(`.${part}`);
    this.scroller.onscroll = ({ target: { scrollLeft, clientWidth, scrollWidth } }) => {
      this.#following = scrollLeft + clientWidth >= scrollWidth - 20;
    };
    new ResizeObserver(() => this.#follow()).observe(this.scroller);
  }

  show(minutes, now) {
    if (minutes !== this.#minutes || minutes.revision !== this.#revision) this.#clear(minutes);
    for (let i = Math.min(this.#bars.length, minutes.changedFrom); i < minutes.turns.length; i++) {
      const { start, end, person } = minutes.turns[i];
      this.#bars[i] ??= this.#laneOf(person).appendChild(element("div", { className: "turn" }));
      setVariables(this.#bars[i], { start, end }).title = `${person.name}, ${clock(start)} to ${clock(end)}`;
    }
    minutes.changedFrom = Infinity;
    this.#showProvisional(minutes);
    for (let start = this.ruler.children.length * TICK_SECONDS; start < now + 80; start += TICK_SECONDS) {
      this.ruler.append(setVariables(element("span", { textContent: clock(start) }), { start }));
    }
    setVariables(this.sheet, { now });
    this.#follow();
  }

  #follow() {
    if (this.#following) this.scroller.scrollLeft = this.scroller.scrollWidth;
  }

  #showProvisional({ provisional, people, turns }) {
    const person = people.get(provisional?.speaker);
    const start = Math.max(provisional?.start, ...turns.slice(-2).map(({ end }) => end));
    if (person && provisional.end > start) {
      this.#laneOf(person).append(setVariables(this.#provisional, { start, end: provisional.end }));
    } else {
      this.#provisional.remove();
    }
  }

  #laneOf(person) {
    if (!this.#lanes.has(person)) {
      const { name, colour } = person;
      this.names.append(setVariables(element("div", { textContent: name, title: name }), { colour }));
      this.#lanes.set(person, this.lanes.appendChild(setVariables(element("div", { className: "lane" }), { colour })));
    }
    return this.#lanes.get(person);
  }

  #clear(minutes) {
    [this.#minutes, this.#revision, this.#bars] = [minutes, minutes.revision, []];
    this.#lanes.clear();
    for (const part of [this.names, this.lanes, this.ruler]) part.replaceChildren();
  }
}
