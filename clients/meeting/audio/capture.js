// Runs on the audio thread, and hands over about 40 ms of samples at a time, until it is sent a message.
registerProcessor("capture", class extends AudioWorkletProcessor {
  #held = [];
  #open = true;

  constructor() {
    super();
    this.port.onmessage = () => (this.#open = false);
  }

  process([[samples]]) {
    if (samples) this.#held.push(...samples);
    if (this.#held.length >= sampleRate / 25) {
      this.port.postMessage(Float32Array.from(this.#held));
      this.#held = [];
    }
    return this.#open;
  }
});
