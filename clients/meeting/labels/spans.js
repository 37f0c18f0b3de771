// Sets of time, as lists of [start, end] in order, which neither touch nor overlap.

const TOUCHING = 0.002;

export const total = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);

export const longerThan = (seconds, spans) => spans.filter(([start, end]) => end - start > seconds);

/** Adds, in place, a span that starts no earlier than the last. */
export function extend(spans, [start, end]) {
  const last = spans.at(-1);
  if (last && start <= last[1] + TOUCHING) spans[spans.length - 1] = [last[0], Math.max(last[1], end)];
  else spans.push([start, end]);
  return spans;
}

export const union = (...sets) => sets.flat().sort((one, other) => one[0] - other[0]).reduce(extend, []);

export function intersect(one, other) {
  const shared = [];
  for (let i = 0, j = 0; i < one.length && j < other.length; one[i][1] < other[j][1] ? i++ : j++) {
    const [start, end] = [Math.max(one[i][0], other[j][0]), Math.min(one[i][1], other[j][1])];
    if (end - start > TOUCHING) shared.push([start, end]);
  }
  return shared;
}

export function subtract(spans, holes) {
  const between = [...holes, [Infinity]].map(([start], i) => [holes[i - 1]?.[1] ?? -Infinity, start]);
  return intersect(spans, between);
}

/** Where two or more of the sets meet. */
export function overlap(sets) {
  const shared = [];
  let reached = 0;
  for (const [start, end] of sets.flat().sort((one, other) => one[0] - other[0])) {
    if (Math.min(end, reached) - start > TOUCHING) extend(shared, [start, Math.min(end, reached)]);
    reached = Math.max(reached, end);
  }
  return shared;
}

/** The last so many seconds of a set. */
export function latest(seconds, spans) {
  const kept = [];
  for (let i = spans.length - 1; i >= 0 && seconds > TOUCHING; i--) {
    const [start, end] = spans[i];
    kept.unshift([Math.max(start, end - seconds), end]);
    seconds -= end - start;
  }
  return kept;
}
