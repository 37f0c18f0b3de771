// The people who are enrolled.

import { RATE } from "../audio/tape.js";
import { request, segment } from "./api.js";
import { field, tell, textInput } from "./dialogs.js";

const UPLOAD_SECONDS = 120;

const listeners = [];
const pathOf = (name, rest = "") => `v1/speakers/${segment(name)}${rest}`;
const announce = (former, name) => listeners.forEach((listener) => listener(former, name));

/** `listener(former, name)` hears of this page's changes. A newcomer has no `former`, and the erased no `name`. */
export const onStoreChange = (listener) => listeners.push(listener);

export const manage = (method, name, rest, json) => request(method, pathOf(name, rest), { scope: "manage", json });

export async function rename(name, newName) {
  const record = await manage("PATCH", name, "", { name: newName });
  announce(name, record.name);
  return record;
}

export async function erase(name) {
  await manage("DELETE", name);
  announce(name, null);
}

export async function optOut(name) {
  await manage("POST", name, "/opt-out");
  announce(name, null);
}

export const consentField = (required = false) =>
  field(
    required ? "How they agreed" : "How they agreed (optional)",
    textInput("consent", { required, maxLength: 500, placeholder: "Such as: signed form" }),
  );

/** `audio` is a file, or samples of a tape. A refusal carries the ways round it, which call `onStored` too. */
export async function enroll(name, audio, { onStored, ...options }) {
  const format = audio instanceof File ? { file: audio.name } : { sample_rate: RATE, encoding: "s16le", channels: 1 };
  const scope = options.replace || options.insist ? "manage" : "enroll";
  const query = { ...format, ...options };
  try {
    const stored = await request("POST", pathOf(name, "/recordings"), { scope, query, body: audio, seconds: UPLOAD_SECONDS });
    announce(null, stored.name);
    onStored(stored);
  } catch (error) {
    const again = (more) => enroll(name, audio, { onStored, ...options, ...more });
    const [reason, ...remedies] = explain(error, name, again);
    throw Object.assign(new Error(`Not enrolled. ${reason}`), { remedies });
  }
}

/** Says how an enrolment went. `offer` is as for `tell`. */
export function tellEnrolled({ name, resembles }, offer) {
  const doubt = resembles ? ` The voice resembles that of ${resembles}. If they are one person, erase one of the two.` : "";
  tell(`${name} is enrolled.${doubt}`, { bad: Boolean(resembles), offer });
}

/** The reason, then its remedies. The server's own words advise options that are buttons here. */
function explain({ message, reason, resembles }, name, again) {
  const insist = (label) => ({ label, run: () => again({ insist: true }) });
  const replace = { label: `Replace the voice of ${name}`, run: () => again({ replace: true }) };
  const respell = { label: `Rename ${resembles} to ${name}`, run: () => rename(resembles, name).then(() => again()) };
  switch (reason) {
    case "double":
      return resembles
        ? [`This voice is enrolled as ${resembles}.`, respell, insist("They are two people")]
        : ["This voice is enrolled under another name.", insist("They are two people")];
    case "two_voices":
      return [`More than one person speaks. Use speech of ${name} alone.`, insist("It is one person")];
    case "wrong_voice":
      return [`This is not the voice that is enrolled as ${name}. For someone else, use another name.`, replace];
    case "full":
    case "other_model":
      return [message, replace];
    default:
      return [message];
  }
}
