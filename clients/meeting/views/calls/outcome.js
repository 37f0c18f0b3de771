// What a call has come to, in words.

import { clock, inWords } from "../../common/text.js";

/** By decision: its title, its tone, and what it means for this name. */
const VERDICTS = {
  accept: ["Verified", "good", (name) => `The voice matches ${name}.`],
  reject: ["Rejected", "bad", (name) => `The caller did not pass as ${name}.`],
  revoked: ["Revoked", "bad", (name) => `The caller passed as ${name}, but no longer does.`],
  locked: ["Locked", "bad", (name) => `Too many claims to be ${name} have failed. The voice was not compared.`],
  undecided: ["Undecided", "warn", (name) => `It is not clear whether this is ${name}.`],
  no_speech: ["No speech", "warn", (name) => `Nothing was heard to compare with ${name}.`],
  not_enrolled: ["Not enrolled", "warn", (name) => `Nobody is enrolled as ${name}.`],
};

const REASONS = {
  watchlist: "A voice of the watchlist may be on the line.",
  digits: "The prompted digits were not heard.",
  expired: "The reply came too late.",
  answer: "The answer to the private question was wrong.",
  too_little_speech: "The caller said too little.",
  similar_voices: "Others would sound as much like them.",
  clipping: "The sound is distorted.",
  noise: "There is too much noise.",
  unfamiliar_audio: "The sound is unusual.",
};

export function verdictOf({ decision, claim, reason }) {
  const [title, tone, explain] = VERDICTS[decision];
  const why = decision !== "accept" && REASONS[reason];
  return { title, tone, text: why ? `${explain(claim)} ${why}` : explain(claim) };
}

/** An earlier claim can be revoked after a later one's verdict, and matters more. */
export const decisiveClaim = ({ claims }) => claims.find(({ decision }) => decision === "revoked") ?? claims.at(-1);

export const identityOf = ({ status, speaker }) => speaker ?? (status === "unknown" ? "Unknown voice" : null);

export const lengthOf = ({ started_at: start, ended_at: end }) => clock(((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);

/** The one thing that an agent must know: { title, tone, text }. */
export function headlineOf(call) {
  const { alerts, error, speaker, enrolled, mode, status, ended_at: ended } = call;
  const neutral = (title, text) => ({ title, text, tone: "neutral" });
  if (alerts.length) return { title: "Watchlist alert", tone: "bad", text: `The voice of ${alerts.join(", ")} was heard. Do not trust this caller.` };
  if (decisiveClaim(call)) return verdictOf(decisiveClaim(call));
  if (enrolled) return neutral("Enrolled", `The caller's speech is stored as ${enrolled}.`);
  if (speaker) return neutral(`Sounds like ${speaker}`, "No claim has been verified.");
  if (status === "unknown") return neutral("Unknown voice", "It matches nobody who is enrolled.");
  if (error) return { title: "The call failed", tone: "warn", text: `${inWords(error)}.` };
  if (ended) return neutral("No result", "The call ended before anything was decided.");
  return neutral(mode === "enroll" ? "Enrolling…" : "Listening…", "Nothing has been decided yet.");
}
