// Works out who spoke when from the voices that the server heard and the edits made since.
// An edit names voices and times, not turns, so it still holds when more is heard or a second pass is taken.
//
//   { type: "name", voice, name }
//   { type: "merge", voice, into }
//   { type: "give", spans, from, to, besides }   `to` may be null; the voices `besides` spoke at the same time
//   { type: "revise", until, spans }             the second pass, with `spans` by voice

import { colourOf } from "../common/avatar.js";
import { distinct } from "../common/text.js";
import { intersect, longerThan, overlap, subtract, total, union } from "./spans.js";

const SLIVER_SECONDS = 0.25;

export function applyEdits(voices, edits) {
  const people = voices.map(({ name, spans }, id) => ({ id, name, spans, colour: colourOf(id), named: false }));
  const owners = [...people];
  const corrected = new Set();

  function join(voice, into) {
    const [gone, kept] = [owners[voice], owners[into]];
    if (gone === kept) return;
    kept.spans = union(kept.spans, gone.spans);
    owners.forEach((owner, id) => owner === gone && (owners[id] = kept));
  }

  voices.forEach(({ into }, id) => into !== undefined && join(id, into));
  const revision = edits.findLast(({ type }) => type === "revise");
  const revised = revision ? revise(owners, revision) : [];
  for (const edit of edits) {
    if (edit.type === "name") {
      Object.assign(owners[edit.voice], { name: edit.name, named: true });
      corrected.add(edit.voice);
    } else if (edit.type === "merge") {
      join(edit.voice, edit.into);
      corrected.add(edit.voice).add(edit.into);
    } else if (edit.type === "give") {
      give(owners, edit);
    }
  }
  const present = people.filter((person) => owners[person.id] === person && person.spans.length);
  keepNamesApart(present);
  for (const person of present) person.seconds = total(person.spans);
  const turns = present.flatMap((person) => person.spans.map(([start, end]) => ({ start, end, person })));
  turns.sort((one, other) => one.start - other.start);
  return { people: present, owners, corrected, turns, revised, overlap: overlap(present.map(({ spans }) => spans)) };
}

/** Gives the times whose labels it changed. */
function revise(owners, { until, spans }) {
  const changes = [...new Set(owners)].flatMap((person) => {
    const before = person.spans;
    const own = Object.entries(spans).flatMap(([voice, list]) => (owners[voice] === person ? [list] : []));
    person.spans = union(...own, subtract(before, [[0, until]]));
    return [subtract(before, person.spans), subtract(person.spans, before)];
  });
  return longerThan(SLIVER_SECONDS, union(...changes));
}

function give(owners, { spans, from, to, besides }) {
  const spared = new Set(besides.map((voice) => owners[voice]));
  spared.delete(owners[from]);
  for (const person of new Set(owners)) {
    if (spared.has(person) || person === owners[to] || !intersect(person.spans, spans).length) continue;
    // A second pass moves boundaries a little, which would leave slivers beside what was given away.
    const edges = new Set(spans.flat());
    const isSliver = ([start, end]) => end - start < SLIVER_SECONDS && (edges.has(start) || edges.has(end));
    person.spans = subtract(person.spans, spans).filter((span) => !isSliver(span));
  }
  if (to !== null) owners[to].spans = union(owners[to].spans, spans);
}

/** Two people never share a name, or a download would merge them. The user's names come first. */
function keepNamesApart(people) {
  const taken = new Set();
  for (const person of people.toSorted((one, other) => other.named - one.named)) {
    taken.add((person.name = distinct(person.name, (name) => taken.has(name))));
  }
}
