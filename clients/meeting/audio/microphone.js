// The microphone, at the tape's rate.

import { ServerError } from "../common/access.js";
import { Resampler } from "./resampler.js";
import { RATE } from "./tape.js";

const FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the browser's site settings, then try again.",
  NotFoundError: "No microphone was found. Connect one, or open a recording.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};
const SILENT_BELOW = 0.1; // of the level: -54 dB
const LEVEL_FALL = 0.04;

// The browser's call processing changes voices, and removes those that come from the loudspeakers.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const MONO = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };

let context;

/** Kept for the page's life, so that a meeting can resume while the server is away. */
async function captureContext() {
  if (context) return context;
  const fresh = new AudioContext();
  await fresh.audioWorklet.addModule(new URL("capture.js", import.meta.url)).catch(() => {
    fresh.close();
    throw ServerError.unreachable();
  });
  return (context = fresh);
}

export class Microphone {
  /** From 0 at -60 dB to 1 at full scale. */
  level = 0;
  #lastSound = performance.now();
  #track;
  #source;
  #capture;

  static async open() {
    if (!navigator.mediaDevices) {
      throw new Error("Browsers allow the microphone only over HTTPS or on localhost. A recording works here.");
    }
    const audio = await captureContext();
    const media = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
      throw new Error(FAULTS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    });
    audio.resume();
    return new Microphone(audio, media);
  }

  constructor(audio, media) {
    [this.#track] = media.getAudioTracks();
    this.#source = audio.createMediaStreamSource(media);
    this.#capture = new AudioWorkletNode(audio, "capture", MONO);
  }

  get silentSeconds() {
    return (performance.now() - this.#lastSound) / 1000;
  }

  listen(onSamples, onLost) {
    const resampler = new Resampler(context.sampleRate, RATE);
    this.#lastSound = performance.now();
    this.#capture.port.onmessage = ({ data }) => {
      const level = 1 + Math.log10(data.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-3)) / 3;
      if (level > SILENT_BELOW) this.#lastSound = performance.now();
      this.level = Math.max(level, this.level - LEVEL_FALL);
      onSamples(resampler.push(data));
    };
    this.#track.onended = () => onLost(new Error("The microphone was disconnected."));
    this.#source.connect(this.#capture);
  }

  close() {
    this.#capture.port.onmessage = null;
    this.#capture.port.postMessage("close");
    this.#source.disconnect();
    this.#track.stop();
    this.level = 0;
  }
}
