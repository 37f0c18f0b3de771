// The corrections to a meeting's labels. Each gives a true value if it was made, and can be undone.

import { ask, checkbox, field, nameIn, tell, textInput } from "../../common/dialogs.js";
import { button, h } from "../../common/dom.js";
import { counted, preciseClock } from "../../common/text.js";
import { intersect } from "../../labels/spans.js";
import { offerToCorrectStore } from "./enrollments.js";

const SOMEONE_NEW = "new";
const LEAST_PART_SECONDS = 0.2;

function make(meeting, edit, title) {
  const made = { ...edit, title };
  meeting.edit(made);
  const run = () => {
    meeting.minutes.undo(made);
    meeting.edited();
  };
  tell(`${title}.`, { offer: { label: "Undo that", run } });
  return true;
}

const othersThan = (minutes, voice) =>
  minutes.view.people.filter((one) => one !== minutes.personOf(voice)).map(({ id, name }) => new Option(name, id));

/** Fields that choose who gets some speech. `chosen()` gives their voice, which it adds if they are new. */
function recipient(minutes, voice, preferNew) {
  const name = textInput("person", { required: false, placeholder: minutes.freeName() });
  const naming = field("Their name (optional)", name);
  const choice = h("select", othersThan(minutes, voice), new Option("Someone new", SOMEONE_NEW, preferNew, preferNew));
  (choice.onchange = () => (naming.hidden = choice.value !== SOMEONE_NEW))();
  const named = () => minutes.personNamed(nameIn(name))?.id ?? minutes.addVoice(nameIn(name) || undefined);
  return { fields: [field("Give to", choice), naming], chosen: () => (naming.hidden ? Number(choice.value) : named()) };
}

function give(meeting, voice, spans, to) {
  const { minutes } = meeting;
  const title = `Gave ${counted(spans.length, "turn")} to ${minutes.personOf(to).name}`;
  return make(meeting, minutes.giving(minutes.personOf(voice), spans, to), title);
}

/** `stoppedAt` is where playing stopped, at which the speech can be cut. */
export function giveSpeech(meeting, voice, spans, stoppedAt) {
  const { fields, chosen } = recipient(meeting.minutes, voice, false);
  const [start, end] = [spans[0][0], spans.at(-1)[1]];
  const canCut = stoppedAt - start > LEAST_PART_SECONDS && end - stoppedAt > LEAST_PART_SECONDS;
  return ask({
    title: `Who speaks from ${preciseClock(start)} to ${preciseClock(end)}?`,
    body: [fields, canCut && checkbox("cut", `Only from ${preciseClock(stoppedAt)}`, "That is where playing stopped.")],
    action: "Give",
    submit: ({ cut }) => give(meeting, voice, cut?.checked ? intersect(spans, [[stoppedAt, end]]) : spans, chosen()),
  });
}

export function removeSpeech(meeting, voice, spans) {
  const person = meeting.minutes.personOf(voice);
  make(meeting, meeting.minutes.giving(person, spans, null), `Removed ${counted(spans.length, "turn")} of ${person.name}`);
  offerToCorrectStore(meeting);
  return true;
}

export async function splitLabel(screen, voice) {
  const { meeting, player } = screen;
  const { name, spans } = meeting.minutes.personOf(voice);
  const { fields, chosen } = recipient(meeting.minutes, voice, true);
  const rows = spans.map(([start, end]) => {
    const times = `${preciseClock(start)} to ${preciseClock(end)}`;
    const play = button("Play", () => screen.play(start, end), "quiet", { ariaLabel: `Play ${times}` });
    return { span: [start, end], element: h("li", checkbox("turn", times), play) };
  });
  await ask({
    title: `Split ${name}`,
    body: [h("p", "Tick the turns that are someone else's."), h("ul.picks", rows.map(({ element }) => element)), fields],
    action: "Split",
    submit: () => {
      const ticked = rows.filter(({ element }) => element.querySelector(":checked")).map(({ span }) => span);
      if (!ticked.length) throw new Error("Tick at least one turn.");
      return give(meeting, voice, ticked, chosen());
    },
  });
  player.stop();
}

export function merge(meeting, voice, into) {
  const [gone, kept] = [voice, into].map((id) => meeting.minutes.personOf(id).name);
  return make(meeting, { type: "merge", voice, into }, `Merged ${gone} into ${kept}`);
}

export async function mergeLabel(meeting, voice) {
  const choice = h("select", othersThan(meeting.minutes, voice));
  const merged = await ask({
    title: `Merge ${meeting.minutes.personOf(voice).name}`,
    body: [field("Is the same person as", choice), h("p", "Their turns and talk time move to that label.")],
    action: "Merge",
    submit: () => merge(meeting, voice, Number(choice.value)),
  });
  if (merged) offerToCorrectStore(meeting);
}

export function takeSecondPass(meeting) {
  const count = h("input", { type: "number", min: 1, max: 100 });
  return ask({
    title: "Take a second pass",
    body: [
      h("p", "The server labels the meeting again, knowing all of it. Your corrections stay."),
      field("Number of people (optional)", count, "Give it if two people share a label, or one person has two."),
    ],
    action: "Start",
    submit: () => meeting.revise(count.valueAsNumber || undefined),
  });
}
