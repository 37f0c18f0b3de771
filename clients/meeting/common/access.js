// Tokens. They stay in memory, and one is asked for whenever the server wants another.

import { ask, field, textInput } from "./dialogs.js";
import { h } from "./dom.js";
import { capitalised } from "./text.js";

/** The token that last worked for each scope, and under `latest` the one last given. */
export const tokens = {};

let asking;

export class ServerError extends Error {
  constructor({ code, message, reason, resembles }) {
    super(`${capitalised(message).replaceAll("`", "")}.`);
    Object.assign(this, { code, reason, resembles });
  }

  static unreachable(message = "The server cannot be reached. Check that it is running") {
    return new ServerError({ code: "unreachable", message });
  }

  get isAboutAccess() {
    return this.code === "unauthorized" || this.code === "forbidden";
  }
}

export const tokenFor = (scope) => tokens[scope] ?? tokens.latest;

/** Runs `attempt(token)` until it is let in, or the user gives up. */
export async function withToken(scope, attempt) {
  for (let token = tokenFor(scope); ; ) {
    try {
      const result = await attempt(token);
      tokens[scope] = token;
      return result;
    } catch (error) {
      if (!error.isAboutAccess) throw error;
      const refusal = error.code === "forbidden" ? error.message : token && "The server refused that token.";
      asking ??= askForToken(scope, refusal).finally(() => (asking = null));
      token = await asking;
      if (!token) throw new ServerError({ code: error.code, message: `this needs a token with the scope “${scope}”` });
    }
  }
}

function askForToken(scope, refusal) {
  const input = textInput("token", { type: "password", maxLength: 4096, pattern: "\\s*[!-~][ -~]*\\s*" });
  return ask({
    title: "This server needs a token",
    body: [refusal && h("p.bad", refusal), field("Token", input, `This takes the scope “${scope}”.`)],
    action: "Connect",
    submit: () => (tokens.latest = input.value.trim()),
  });
}
