// Times, counts and names, as people read them.

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const preciseClock = (seconds) => `${clock(seconds + 1e-6)}.${Math.floor(seconds * 10 + 1e-5) % 10}`;

export const date = (iso) => iso && new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

/** A server's message, or one of its codes, as the start of a sentence. */
export const capitalised = (text) => text.replace(/^[a-z]/, (letter) => letter.toUpperCase());

export const inWords = (code) => capitalised(code.replaceAll("_", " "));

export const isNumbered = (name) => /^Speaker \d+$/.test(name);

export function initials(name) {
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  if (isNumbered(name)) return words[1];
  return words.slice(0, 2).map(([first]) => first.toUpperCase()).join("");
}

/** `name`, or else the first of "name (2)", "name (3)"... that is free. */
export function distinct(name, isTaken) {
  let free = name;
  for (let number = 2; isTaken(free); number++) free = `${name} (${number})`;
  return free;
}
