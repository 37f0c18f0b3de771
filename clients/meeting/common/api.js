// The HTTP API.

import { ServerError, tokenFor, withToken } from "./access.js";

/** For a path. A browser would resolve "." and "..", and the server strips the space from a name. */
export const segment = (text) => encodeURIComponent(/^\.\.?$/.test(text) ? `${text} ` : text);

/** Gives the answer's JSON, or with `blob` its bytes. Unless `quietly`, the user may be asked for a token. */
export function request(method, path, { scope, quietly, ...options }) {
  const attempt = (token) => send(method, path, token, options);
  return quietly ? attempt(tokenFor(scope)) : withToken(scope, attempt);
}

async function send(method, path, token, { query = {}, json, body, blob, seconds = 20 }) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(json && { "Content-Type": "application/json" }),
  };
  let response, answer;
  try {
    const signal = AbortSignal.timeout(1000 * seconds);
    response = await fetch(url, { method, headers, body: json ? JSON.stringify(json) : body, signal });
    // A proxy's own error page is not JSON.
    answer = response.status === 204 ? null : await (blob && response.ok ? response.blob() : response.json());
  } catch (error) {
    if (error.name !== "TimeoutError") throw ServerError.unreachable();
    throw ServerError.unreachable(`The server does not answer${method === "GET" ? "" : ", though it may yet do this"}`);
  }
  if (!response.ok) throw new ServerError(answer);
  return answer;
}

export function openSocket(path) {
  const url = new URL(path, document.baseURI);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url);
}
