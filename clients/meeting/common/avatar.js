// A person's colour and initials.

import { h, setVariables } from "./dom.js";
import { initials } from "./text.js";

// White text is legible on each, and each stands out from both backgrounds.
const COLOURS = ["#5565e0", "#bd5410", "#0b8073", "#bf3c96", "#8059d8", "#4c7e17", "#1777b0", "#cc3a47", "#8f6c00", "#627188"];

export const colourOf = (number) => COLOURS[number % COLOURS.length];

/** Without a colour, the name chooses one. */
export function avatar(name, colour = colourOf([...name].reduce((sum, sign) => sum + sign.codePointAt(0), 0))) {
  return setVariables(h("span.avatar", { ariaHidden: "true" }, initials(name)), { colour });
}
