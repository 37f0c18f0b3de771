// The timeline's scrolling sheet and its ruler: how much time shows, and which.

import { Rows, h, setText, setVariables } from "../../common/dom.js";
import { clock } from "../../common/text.js";

const LEAST_VISIBLE_SECONDS = 5;
const LEAST_LIVE_SECONDS = 30;
const GROWTH = 1.25; // a live sheet grows in steps, so that turns stay still under the pointer
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const TICK_PIXELS = 64;

export class Scale {
  /** The seconds that the sheet stands for. */
  span = 0;
  ruler = h("div.ruler", { title: "Play from here" });
  sheet = h("div.sheet", this.ruler);
  element = h("div.scroller", this.sheet);
  #visible = Infinity;
  #followed = 0;
  #ticks = new Rows(this.ruler, {
    key: (start) => start,
    create: (start) => setVariables(h("span"), { start }),
    update: (tick, start) => setText(tick, clock(start)),
  });

  constructor(onChange) {
    this.onChange = onChange;
    this.element.onscroll = () => this.#drawTicks();
    new ResizeObserver(() => this.#drawTicks()).observe(this.element);
    const onWheel = (event) => {
      if (!event.ctrlKey) return; // a pinch on a touchpad comes as this too
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100), this.timeAt(event.clientX));
    };
    this.element.addEventListener("wheel", onWheel, { passive: false });
  }

  get whole() {
    return this.#visible >= this.span;
  }

  get closest() {
    return Math.min(this.#visible, this.span) <= LEAST_VISIBLE_SECONDS;
  }

  get pixelsASecond() {
    return this.sheet.clientWidth / this.span;
  }

  timeAt(clientX) {
    return Math.max(0, (clientX - this.sheet.getBoundingClientRect().left) / this.pixelsASecond);
  }

  hold(seconds, growing) {
    const steps = Math.max(0, Math.ceil(Math.log(seconds / LEAST_LIVE_SECONDS) / Math.log(GROWTH)));
    const span = growing ? LEAST_LIVE_SECONDS * GROWTH ** steps : Math.max(seconds, 1);
    if (span === this.span) return;
    this.span = span;
    this.#resize();
  }

  /** `around` keeps its place if it shows, and is otherwise brought to the middle. */
  zoom(factor, around = (this.#shown[0] + this.#shown[1]) / 2) {
    const [first, last] = this.#shown;
    const share = first <= around && around <= last ? (around - first) / (last - first) : 0.5;
    const visible = Math.max(LEAST_VISIBLE_SECONDS, Math.min(this.#visible, this.span) / factor);
    this.#visible = visible < this.span ? visible : Infinity;
    this.#resize();
    this.element.scrollLeft = around * this.pixelsASecond - share * this.element.clientWidth;
    this.onChange();
  }

  reveal(time) {
    if (!this.#shows(time)) this.element.scrollLeft = time * this.pixelsASecond - 0.2 * this.element.clientWidth;
  }

  /** Turns the page when a moving mark leaves it, unless the user has scrolled away from that mark. */
  follow(time) {
    if (!this.whole && this.#shows(this.#followed)) this.reveal(time);
    this.#followed = time;
  }

  get #shown() {
    const { scrollLeft, clientWidth } = this.element;
    return [scrollLeft / this.pixelsASecond, (scrollLeft + clientWidth) / this.pixelsASecond];
  }

  #shows(time) {
    return this.#shown[0] <= time && time <= this.#shown[1];
  }

  #resize() {
    setVariables(this.sheet, { span: this.span, zoom: Math.max(1, this.span / this.#visible) });
    this.#drawTicks();
  }

  #drawTicks() {
    if (!this.sheet.clientWidth) return;
    const [first, last] = this.#shown;
    const step = TICK_SECONDS.find((seconds) => seconds * this.pixelsASecond >= TICK_PIXELS) ?? TICK_SECONDS.at(-1);
    const ticks = [];
    const latest = Math.min(last, this.span - (0.6 * TICK_PIXELS) / this.pixelsASecond);
    for (let start = first - (first % step); start < latest; start += step) ticks.push(Math.round(start));
    this.#ticks.show(ticks);
  }
}
