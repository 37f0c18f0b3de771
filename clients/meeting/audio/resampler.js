// Changes the rate of a stream of samples with a windowed sinc. Not every browser will do that for a microphone.

const ZEROS = 32; // of the sinc, on each side
const STEPS = 512; // in the table, between two zeros
const PASSBAND = 0.96;

const KERNEL = Float32Array.from({ length: ZEROS * STEPS + 1 }, (_, step) => {
  const x = (Math.PI * step) / STEPS;
  return step ? (Math.sin(x) / x) * (0.42 + 0.5 * Math.cos(x / ZEROS) + 0.08 * Math.cos((2 * x) / ZEROS)) : 1;
});

export class Resampler {
  constructor(from, to) {
    this.stride = from / to;
    this.cutoff = PASSBAND * Math.min(1, to / from);
    this.reach = Math.floor(ZEROS / this.cutoff);
    this.held = new Float32Array(this.reach);
    this.position = this.reach;
  }

  push(samples) {
    const { stride, cutoff, reach } = this;
    const input = new Float32Array(this.held.length + samples.length);
    input.set(this.held);
    input.set(samples, this.held.length);
    const output = [];
    let at = this.position;
    for (; at + reach < input.length; at += stride) {
      let sum = 0;
      for (let i = Math.ceil(at - reach); i <= at + reach; i++) {
        sum += input[i] * KERNEL[Math.round(Math.abs(i - at) * cutoff * STEPS)];
      }
      output.push(sum * cutoff);
    }
    const used = Math.floor(at - reach);
    [this.held, this.position] = [input.slice(used), at - used];
    return Float32Array.from(output);
  }
}
