// Shows the screen that the address names: #/meeting, #/people, #/calls, #/calls/ID or #/agent/ID?token=TOKEN.

import { tokens } from "./common/access.js";
import { $ } from "./common/dom.js";
import { collect, leaveOnUnload } from "./common/handover.js";
import { CallScreen } from "./views/calls/call.js";
import { CallsScreen } from "./views/calls/list.js";
import { MeetingScreen } from "./views/meeting/screen.js";
import { PeopleScreen } from "./views/people/list.js";

const left = await collect();
Object.assign(tokens, left.secret?.tokens);

// A meeting goes on behind the other screens, so only they are made afresh.
const meeting = new MeetingScreen(left.plain, left.secret?.meeting);
let shown;

function screenFor(place, id) {
  if (place === "people") return new PeopleScreen();
  if (place === "agent" && id) return new CallScreen(id, { forAgent: true });
  if (place === "calls") return id ? new CallScreen(id) : new CallsScreen();
  return meeting;
}

function route() {
  const [, path, place = "meeting", id = "", query] = location.hash.match(/^(#\/(\w+)\/?([^?]*))\??(.*)/) ?? [];
  const token = new URLSearchParams(query).get("token");
  if (token) {
    tokens.events = token;
    history.replaceState(null, "", path);
  }
  shown?.leave();
  // Unlike decodeURIComponent, this does not throw at a stray percent sign.
  shown = screenFor(place, new URLSearchParams(`id=${id.replace(/[+&]/g, encodeURIComponent)}`).get("id"));
  $("main").replaceChildren(shown.element);
  document.title = `${shown.title} · streamid`;
  document.body.classList.toggle("agent", place === "agent");
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#/${place}` ? "page" : null;
  shown.enter();
}

addEventListener("hashchange", route);
route();
leaveOnUnload(() => {
  const { plain, secret } = meeting.handover;
  return { plain, secret: { tokens, meeting: secret } };
});
