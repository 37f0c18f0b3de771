// Enrols a row from its turns, and keeps that enrolment true to the row.

import { complain, tell } from "../../common/dialogs.js";
import { enroll, erase, manage, rename, tellEnrolled } from "../../common/store.js";
import { isNumbered } from "../../common/text.js";
import { intersect, latest } from "../../labels/spans.js";

const MOST_SECONDS = 60;
const ROUNDING_SECONDS = 0.006;

export function enrollRow(meeting, voice, consent) {
  const { minutes, tape } = meeting;
  const { name, spans } = minutes.personOf(voice);
  const speech = latest(MOST_SECONDS, intersect(minutes.alone(spans), [tape.held]));
  if (!speech.length) throw new Error("Not enrolled. The browser holds no audio in which they speak alone.");
  const onStored = (stored) => {
    const { name, added_seconds: seconds } = stored;
    if (!seconds) return tell(`${name} is enrolled with this speech already.`);
    minutes.stored.push({ voice, name, seconds, consent });
    meeting.onChange();
    tellEnrolled(stored, { label: "Take that back", run: () => takeBack(meeting, voice, name) });
  };
  return enroll(name, tape.read(...speech), { consent, onStored });
}

/** Moves whatever was enrolled from this row under another name to the row's present name. */
export async function correctStore(meeting, voice) {
  const { minutes } = meeting;
  const { name } = minutes.personOf(voice);
  for (const { name: former, consent } of minutes.misnamed(voice)) {
    const found = await recordingsFrom(minutes, voice, former);
    if (found.areAll && (await renameUnlessTaken(former, name))) {
      tell(`${former} is now enrolled as ${name}.`);
    } else {
      await withdraw(meeting, voice, former, found);
      if (found.ids.length) await enrollRow(meeting, voice, consent);
    }
  }
}

/** An undo, a merge or a removal changes labels alone. */
export function offerToCorrectStore(meeting) {
  const { minutes } = meeting;
  for (const { voice, name } of minutes.stored) {
    const person = minutes.personOf(voice);
    if (person.name === name && person.spans.length) continue;
    const offer = isNumbered(person.name) || !person.spans.length
      ? { label: "Take that back", run: () => takeBack(meeting, voice, name) }
      : { label: `Make that ${person.name}`, run: () => correctStore(meeting, voice).catch(complain) };
    return tell(`Speech of this meeting is still enrolled as ${name}.`, { offer });
  }
}

async function takeBack(meeting, voice, name) {
  try {
    await withdraw(meeting, voice, name, await recordingsFrom(meeting.minutes, voice, name));
    tell(`The speech that was enrolled as ${name} is erased.`);
  } catch (error) {
    complain(error);
  }
}

/** A row may have added to someone who was enrolled before, and whose other recordings must stay as they are. */
async function recordingsFrom(minutes, voice, name) {
  const { recordings } = await manage("GET", name, "/recordings").catch((error) => {
    if (error.code === "not_enrolled") return { recordings: [] };
    throw new Error(`They are still enrolled as ${name}. ${error.message}`);
  });
  const ids = [];
  for (const { seconds } of minutes.storedFrom(voice).filter((one) => one.name === name)) {
    const fits = (one) => !one.adapted && !ids.includes(one.id) && Math.abs(one.speech_seconds - seconds) < ROUNDING_SECONDS;
    if (recordings.some(fits)) ids.push(recordings.findLast(fits).id);
  }
  return { ids, areAll: ids.length > 0 && recordings.every(({ id, adapted }) => adapted || ids.includes(id)) };
}

async function renameUnlessTaken(former, name) {
  try {
    return await rename(former, name);
  } catch (error) {
    if (error.code !== "conflict") throw error;
    return null;
  }
}

async function withdraw(meeting, voice, name, { ids, areAll }) {
  if (areAll) await erase(name);
  else for (const id of ids) await manage("DELETE", name, `/recordings/${id}`);
  const { minutes } = meeting;
  const gone = minutes.storedFrom(voice).filter((one) => one.name === name);
  minutes.stored = minutes.stored.filter((one) => !gone.includes(one));
  meeting.onChange();
}
