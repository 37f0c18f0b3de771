// One stream on /v1/stream: JSON text for control and events, bare binary for audio.

import { ServerError, withToken } from "./access.js";
import { openSocket } from "./api.js";

const READY_WITHIN_MS = 8000;

export class Stream {
  #socket = openSocket("v1/stream");
  #patience = setTimeout(() => this.lose(ServerError.unreachable("The server does not answer")), READY_WITHIN_MS);
  onEvent = () => {};

  /** Resolves once the server is ready. */
  static open(scope, start) {
    return withToken(scope, (token) => new Promise((...settle) => new Stream({ ...start, token }, ...settle)));
  }

  constructor(start, onReady, onRefused) {
    let fault;
    this.onLost = onRefused;
    this.#socket.onopen = () => this.command({ type: "start", ...start });
    this.#socket.onclose = () => this.lose(ServerError.unreachable(fault));
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "error") {
        this.lose(new ServerError(event));
      } else if (event.type === "ready") {
        fault = "The connection to the server dropped";
        clearTimeout(this.#patience);
        onReady(this);
      } else {
        this.onEvent(event);
      }
    };
  }

  get open() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  get unsentBytes() {
    return this.#socket.bufferedAmount;
  }

  send(data) {
    if (this.open) this.#socket.send(data);
  }

  command(message) {
    this.send(JSON.stringify(message));
  }

  close() {
    clearTimeout(this.#patience);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }

  lose(error) {
    this.close();
    this.onLost(error);
  }
}
