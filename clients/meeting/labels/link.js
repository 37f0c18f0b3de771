// One `label` stream, which takes up a meeting where its labels end.
//
// The server keeps nothing of an earlier stream, so this one first replays earlier audio: all of it, or some
// of each voice. The labels that the replay gets tell which of the server's new labels is whom.

import { ServerError } from "../common/access.js";
import { Feed } from "./feed.js";
import { Routes } from "./routes.js";
import { extend, intersect, latest } from "./spans.js";

const FINAL_AFTER_SECONDS = 1.2;
const REMINDER_SECONDS = 30;
const PAUSE_SECONDS = 0.8;
const CHECK_MS = 500;
const PING_AFTER_MS = { busy: 500, idle: 15000 };
const STALLED_AFTER_MS = 2500;
const DEAD_AFTER_MS = 15000;
const REVISION_MS = 300000;

export class Link {
  /** The best guess about the present: { name, voice, start, end }. `voice` is undefined for a newcomer. */
  provisional = null;
  /** How far into the tape the server has listened. */
  reached = 0;
  /** The server has not answered for a few seconds. */
  stalled = false;
  #stream;
  #tape;
  #minutes;
  #feed;
  #routes;
  #from;
  #fed;
  /** In order, those who await the answer to a `talk_time`, which follows the labels of all audio before it. */
  #waiting = [];
  #revising = null;
  #lost = Promise.withResolvers();
  #lastHeard = performance.now();
  #askedAt = null;
  #watch = setInterval(() => this.#check(), CHECK_MS);

  /** With `whole`, the server hears the meeting from its start, as a second pass needs. */
  constructor(stream, { tape, minutes, whole, onChange, onLost }) {
    [this.#stream, this.#tape, this.#minutes] = [stream, tape, minutes];
    [this.#feed, this.#routes] = [new Feed(stream, tape), new Routes(minutes)];
    Object.assign(this, { whole, onChange });
    this.#from = this.#fed = Math.max(minutes.settled, tape.held[0]);
    this.#lost.promise.catch(() => {});
    stream.onEvent = (event) => this.#hear(event);
    stream.onLost = (error) => {
      this.close(error);
      onLost(error);
    };
    this.#feed.add(...(whole ? [{ start: 0, end: this.#from }] : this.#reminders()));
    this.#answered().then(() => this.#caughtUp(), () => {});
    this.feed();
  }

  /** Sends what is new on the tape. */
  feed() {
    this.#feed.add({ start: this.#fed, end: (this.#fed = this.#tape.seconds) });
  }

  /** Resolves once all of the tape has final labels. The silence that this takes is not on the tape. */
  async flush() {
    this.feed();
    const until = this.#fed;
    this.#feed.add({ silence: FINAL_AFTER_SECONDS });
    await this.#answered();
    this.#minutes.settled = Math.max(this.#minutes.settled, until);
    this.provisional = null;
  }

  /** Gives the second pass, as an edit. */
  async revise(speakers) {
    await this.#answered();
    this.#revising = Promise.withResolvers();
    this.#stream.command({ type: "revise", speakers: speakers ? speakers + this.#routes.surplus : null });
    const { time, turns } = await this.#unlessLost(this.#revising.promise).finally(() => (this.#revising = null));
    const spans = {};
    for (const { start, end, speaker, enrolled } of turns) {
      if (enrolled) this.#minutes.setEnrolled(speaker, true);
      const voice = this.#routes.findForRevision(speaker);
      for (const span of this.#feed.onTape(start, end)) extend((spans[voice] ??= []), span);
    }
    return { type: "revise", until: this.#feed.onTape(0, time).at(-1)?.[1] ?? 0, spans };
  }

  /** Tells the server of the user's names. */
  tellNames() {
    for (const command of this.#routes.commands()) this.#stream.command(command);
  }

  close(error = new ServerError({ code: "closed", message: "the meeting was closed" })) {
    clearInterval(this.#watch);
    this.#stream.close();
    this.#lost.reject(error);
  }

  #reminders() {
    const replayable = [[this.#tape.held[0], this.#from]];
    return this.#minutes.voices.flatMap(({ spans }) => {
      const own = latest(REMINDER_SECONDS, intersect(this.#minutes.alone(spans), replayable));
      return own.length ? [...own.map(([start, end]) => ({ start, end })), { silence: PAUSE_SECONDS }] : [];
    });
  }

  #caughtUp() {
    this.#routes.settle();
    this.tellNames();
  }

  #unlessLost(promise) {
    return Promise.race([promise, this.#lost.promise]);
  }

  #answered() {
    return this.#unlessLost(new Promise((resolve) => this.#feed.add({ run: () => this.#ping(resolve) })));
  }

  #ping(onAnswer) {
    this.#waiting.push(onAnswer);
    this.#askedAt ??= performance.now();
    this.#stream.command({ type: "talk_time" });
  }

  /** Silence brings no events, and a hung server closes no socket, so only a question tells them apart. */
  #check() {
    const now = performance.now();
    if (this.#askedAt === null) {
      const busy = this.#minutes.settled < this.#tape.seconds;
      if (now - this.#lastHeard >= PING_AFTER_MS[busy ? "busy" : "idle"]) this.#ping(() => {});
    } else if (now - this.#askedAt > (this.#revising ? REVISION_MS : DEAD_AFTER_MS)) {
      this.#stream.lose(ServerError.unreachable("The server does not answer"));
    } else if (now - this.#askedAt > STALLED_AFTER_MS && !this.#revising) {
      this.stalled = true;
      this.onChange();
    }
  }

  #hear(event) {
    [this.#lastHeard, this.#askedAt, this.stalled] = [performance.now(), null, false];
    this.reached = this.#feed.onTape(0, event.time).at(-1)?.[1] ?? this.reached;
    if (event.type === "turn") {
      this.#hearTurn(event);
    } else if (event.type === "relabel") {
      this.#routes.relabel(event);
      this.tellNames();
    } else if (event.type === "talk_time") {
      this.#waiting.shift()();
    } else if (event.type === "timeline") {
      this.#revising?.resolve(event);
    } else if (event.type === "refused" && this.#revising) {
      this.#revising.reject(new ServerError(event));
    }
    // A hidden tab's timers are slow, and its messages are not.
    this.#feed.pump();
    this.onChange();
  }

  #hearTurn({ speaker, enrolled, final, ...times }) {
    const [minutes, routes] = [this.#minutes, this.#routes];
    if (speaker === null) return;
    if (enrolled) minutes.setEnrolled(speaker, true);
    for (const [first, end] of this.#feed.onTape(times.start, times.end)) {
      const start = Math.max(first, this.#from);
      if (end - start < 1e-3) {
        if (final) routes.noteReplayed(speaker, [first, end]);
      } else if (final) {
        minutes.hear(routes.findOrAdd(speaker), [start, end]);
        minutes.settled = Math.max(minutes.settled, end);
      } else {
        this.provisional = { name: speaker, voice: routes.find(speaker), start, end };
      }
    }
  }
}
