// Plays a part of a tape.

import { RATE } from "./tape.js";

const PIECE_SECONDS = 10;
const LEAD_SECONDS = 0.03;

export class Player {
  #context;
  #sources = new Set();
  /** The context's time at which the tape would have begun. */
  #origin = 0;
  #rested = null;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get playing() {
    return this.#sources.size > 0;
  }

  /** Where it is, or where it stopped. Null at first. */
  get position() {
    return this.playing ? this.#context.currentTime - this.#origin : this.#rested;
  }

  play(tape, start, end = Infinity) {
    this.stop();
    if (start < tape.held[0]) throw new Error("The audio of this part is no longer in the browser.");
    const context = (this.#context ??= new AudioContext({ sampleRate: RATE }));
    context.resume();
    this.#origin = context.currentTime + LEAD_SECONDS - start;
    let at = start;
    const queuePiece = () => {
      const until = Math.min(end, tape.seconds, at + PIECE_SECONDS);
      if (until - at < 0.01) return;
      const samples = tape.read([at, until]);
      const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
      buffer.copyToChannel(new Float32Array(samples).map((sample) => sample / 32768), 0);
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      source.start(this.#origin + at);
      source.onended = () => {
        this.#sources.delete(source);
        this.#rested = until;
        queuePiece();
        this.onChange();
      };
      this.#sources.add(source);
      at = until;
    };
    // One piece plays while the next waits, so there is no gap.
    queuePiece();
    queuePiece();
    this.onChange();
  }

  stop() {
    this.#rested = this.position;
    for (const source of this.#sources) Object.assign(source, { onended: null }).stop();
    this.#sources.clear();
    this.onChange();
  }

  rewind() {
    this.stop();
    this.#rested = null;
  }
}
