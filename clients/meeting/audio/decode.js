// Reads a recording onto a tape.

import { RATE, Tape } from "./tape.js";

export async function decode(file) {
  let audio;
  try {
    audio = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
  } catch {
    throw new Error(`${file.name} is not a recording that this browser can decode, or is too long for it.`);
  }
  const mono = audio.getChannelData(0);
  for (let channel = 1; channel < audio.numberOfChannels; channel++) {
    audio.getChannelData(channel).forEach((sample, i) => (mono[i] += (sample - mono[i]) / (channel + 1)));
  }
  const tape = new Tape();
  tape.append(mono);
  return tape;
}
