// Sends parts of a tape down a stream as fast as it takes them, and maps the stream's times back to the tape's.

import { RATE, sampleAt } from "../audio/tape.js";

const BYTES_IN_FLIGHT = 1 << 18;
const RETRY_MS = 10;

export class Feed {
  #stream;
  #tape;
  /** Each is { start, end } of the tape, { silence } in seconds, or { run }. */
  #queue = [];
  /** What of the tape has been sent: { at, start, end }, with `at` in the stream's time. */
  #sent = [];
  #samples = 0;
  #retry;

  constructor(stream, tape) {
    [this.#stream, this.#tape] = [stream, tape];
  }

  add(...items) {
    this.#queue.push(...items);
    this.pump();
  }

  pump() {
    clearTimeout(this.#retry);
    while (this.#queue.length && this.#stream.open) {
      if (this.#stream.unsentBytes > BYTES_IN_FLIGHT) {
        this.#retry = setTimeout(() => this.pump(), RETRY_MS);
        return;
      }
      const { start, end, silence, run } = this.#queue.shift();
      if (run) run();
      else if (silence) this.#send(new Int16Array(sampleAt(silence)));
      else if (start < end) this.#sendTape(start, end);
    }
  }

  /** The spans of the tape that lie between two times of the stream. */
  onTape(from, to) {
    return this.#sent
      .map(({ at, start, end }) => [Math.max(start, from - at + start), Math.min(end, to - at + start)])
      .filter(([start, end]) => end - start > 1e-3);
  }

  #sendTape(start, end) {
    const [until, at, last] = [Math.min(end, start + 1), this.#samples / RATE, this.#sent.at(-1)];
    if (until < end) this.#queue.unshift({ start: until, end });
    if (last?.end === start && Math.abs(last.at + last.end - last.start - at) < 1e-3) last.end = until;
    else this.#sent.push({ at, start, end: until });
    this.#send(this.#tape.read([start, until]));
  }

  #send(samples) {
    this.#stream.send(samples);
    this.#samples += samples.length;
  }
}
