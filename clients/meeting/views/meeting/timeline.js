// A lane for each person, and strips for overlap and for what the second pass changed.

import { Rows, fill, h, setVariables } from "../../common/dom.js";
import { clock } from "../../common/text.js";
import { Scale } from "./scale.js";

const REACH_PIXELS = 6; // a click may miss a thin turn by this much, and a drag is longer

export class Timeline {
  #screen;
  #view;
  #minutes;
  /** By id: { element, bars, spans }. */
  #lanes = new Map();
  #names = h("div.names");
  #body = h("div.lanes");
  #guess = h("div.turn.provisional");
  #chosen = h("div.chosen");
  #present = h("div.head");
  #playhead = h("div.head.playhead");
  #nameRows = new Rows(this.#names, {
    key: ({ id }) => id,
    looks: ({ name }) => name,
    create: ({ id, colour }) => setVariables(h(isStrip(id) ? `div.strip.${id}` : "div"), { colour }),
    update: (element, { name }) => (fill(element, h("bdi", name)).title = name),
  });
  #laneRows = new Rows(this.#body, {
    key: ({ id }) => id,
    looks: (lane) => lane,
    create: (lane) => this.#addLane(lane),
    update: (_, { id, name, spans }) => {
      this.#lanes.get(id).spans = spans;
      this.#lanes.get(id).bars.show(spans.map(([start, end]) => ({ start, end, name })));
    },
  });

  constructor(screen) {
    this.#screen = screen;
    const scale = (this.scale = new Scale(screen.redraw));
    scale.sheet.append(this.#body, this.#present, this.#playhead);
    scale.ruler.onclick = ({ clientX }) => (screen.select(null), screen.play(scale.timeAt(clientX)));
    Object.assign(scale.element, { tabIndex: 0, role: "group", ariaLabel: "Turns. The arrow keys play the next and the one before." });
    scale.element.onkeydown = (event) => this.#step(event);
    this.element = h("div.timeline", this.#names, scale.element);
  }

  show({ minutes, tape, state, labeller }) {
    const [{ selection, player }, { view }] = [this.#screen, minutes];
    this.scale.hold(tape.seconds, state === "listening" || state === "paused");
    if (minutes !== this.#minutes) this.scale.zoom(0);
    if (view !== this.#view) this.#showLanes(view);
    [this.#minutes, this.#view] = [minutes, view];
    const guess = labeller.link?.provisional;
    const start = Math.max(guess?.start, minutes.settled);
    this.#place(this.#guess, minutes.personOf(guess?.voice)?.id, start < guess?.end && { start, end: guess.end });
    this.#place(this.#chosen, selection?.strip ?? minutes.personOf(selection?.voice)?.id, selection);
    setVariables(this.#present, { start: tape.seconds }).hidden = state !== "listening";
    setVariables(this.#playhead, { start: player.position }).hidden = player.position === null;
    if (player.playing) this.scale.follow(player.position);
    else if (state === "listening" && !selection) this.scale.follow(tape.seconds);
  }

  #showLanes({ people, overlap, revised }) {
    const strips = [
      { id: "overlap", name: "Overlap", spans: overlap, colour: null },
      { id: "revised", name: "Second pass", spans: revised, colour: null },
    ];
    const lanes = [...people, ...strips.filter(({ spans }) => spans.length)];
    this.#nameRows.show(lanes);
    this.#laneRows.show(lanes);
  }

  #addLane({ id, colour }) {
    const turns = h("div");
    const element = setVariables(h(isStrip(id) ? `div.lane.strip.${id}` : "div.lane", turns), { colour });
    const bars = new Rows(turns, {
      key: ({ start }) => start,
      create: () => h("div.turn"),
      update: (bar, { start, end, name }) => (setVariables(bar, { start, end }).title = `${name}, ${clock(start)} to ${clock(end)}`),
    });
    this.#lanes.set(id, { element, bars });
    element.onpointerdown = (event) => event.button === 0 && this.#press(id, event);
    return element;
  }

  #place(mark, id, times) {
    const lane = times && this.#lanes.get(id)?.element;
    if (!lane) return mark.remove();
    setVariables(mark, { start: times.start, end: times.end });
    if (mark.parentNode !== lane) lane.append(mark);
  }

  /** A click takes a turn, and a drag any stretch of the lane. */
  #press(id, down) {
    const [lane, { scale }, screen] = [this.#lanes.get(id), this, this.#screen];
    const [owner, from] = [isStrip(id) ? { strip: id } : { voice: id }, scale.timeAt(down.clientX)];
    let dragged = null;
    lane.element.setPointerCapture(down.pointerId);
    lane.element.onpointermove = ({ clientX }) => {
      if (!dragged && Math.abs(clientX - down.clientX) < REACH_PIXELS) return;
      const to = scale.timeAt(clientX);
      screen.select((dragged = { ...owner, start: Math.min(from, to), end: Math.max(from, to) }));
    };
    lane.element.onpointerup = () => {
      const distance = ([start, end]) => Math.max(start - from, from - end, 0) * scale.pixelsASecond;
      const [start, end] = lane.spans.reduce((best, span) => (distance(span) < distance(best) ? span : best));
      if (dragged || distance([start, end]) <= REACH_PIXELS) screen.hear(dragged ?? { ...owner, start, end });
      else screen.select(null);
    };
    lane.element.onlostpointercapture = () => (lane.element.onpointermove = lane.element.onpointerup = null);
  }

  #step(event) {
    if (event.key === " ") {
      event.preventDefault();
      return this.#screen.playOrStop();
    }
    const [{ turns }, { selection }] = [this.#view, this.#screen];
    const order = ({ start, person }) => start - selection.start || person.id - selection.voice;
    const turn = {
      ArrowRight: () => turns.find((one) => !selection || order(one) > 0),
      ArrowLeft: () => turns.findLast((one) => !selection || order(one) < 0),
    }[event.key]?.();
    if (!turn) return;
    event.preventDefault();
    this.#screen.hear({ voice: turn.person.id, start: turn.start, end: turn.end });
    this.scale.reveal(turn.start);
  }
}

const isStrip = (id) => typeof id === "string";
