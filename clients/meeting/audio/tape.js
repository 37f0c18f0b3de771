// A meeting's audio, in memory: mono, 16 bits. Positions are in seconds.

export const RATE = 16000;

const PAGE = 10 * RATE;

export const sampleAt = (seconds) => Math.round(seconds * RATE);

export class Tape {
  /** A page that is missing reads as silence. */
  constructor({ pages = [], length = 0, first = 0 } = {}) {
    Object.assign(this, { pages, length, first });
  }

  /** For a meeting whose audio so far is not at hand. */
  static blank(seconds) {
    return new Tape({ length: sampleAt(seconds), first: sampleAt(seconds) });
  }

  get seconds() {
    return this.length / RATE;
  }

  /** The span that can be heard. */
  get held() {
    return [this.first / RATE, this.seconds];
  }

  /** `samples` are floats from -1 to 1. */
  append(samples) {
    for (let done = 0; done < samples.length; ) {
      const page = (this.pages[Math.floor(this.length / PAGE)] ??= new Int16Array(PAGE));
      const at = this.length % PAGE;
      const count = Math.min(PAGE - at, samples.length - done);
      for (let i = 0; i < count; i++) page[at + i] = Math.round(Math.max(-1, Math.min(1, samples[done + i])) * 32767);
      done += count;
      this.length += count;
    }
  }

  /** The samples of these [start, end] spans, joined. */
  read(...spans) {
    const ranges = spans.map((span) => span.map(sampleAt));
    const samples = new Int16Array(ranges.reduce((sum, [start, end]) => sum + end - start, 0));
    let done = 0;
    for (let [at, end] of ranges) {
      while (at < end) {
        const [page, offset] = [this.pages[Math.floor(at / PAGE)], at % PAGE];
        const count = Math.min(PAGE - offset, end - at);
        if (page) samples.set(page.subarray(offset, offset + count), done);
        at += count;
        done += count;
      }
    }
    return samples;
  }

  forgetBefore(seconds) {
    for (let page = Math.floor(this.first / PAGE); (page + 1) * PAGE <= sampleAt(seconds); page++) {
      this.pages[page] = null;
      this.first = (page + 1) * PAGE;
    }
  }
}
