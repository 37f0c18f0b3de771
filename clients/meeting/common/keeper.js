// A service worker that holds what a page leaves, in memory, until the next page collects it. It handles no requests.

const KEEP_MS = 30000;
const LATE_MS = 1500; // the next page may ask before a long recording has arrived

const held = new Map();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function keep({ ticket, secret }) {
  held.set(ticket, secret);
  await sleep(KEEP_MS);
  held.delete(ticket);
}

async function give(ticket, port) {
  for (let waited = 0; !held.has(ticket) && waited < LATE_MS; waited += 50) await sleep(50);
  port.postMessage(held.get(ticket));
  held.delete(ticket);
}

oninstall = () => skipWaiting();
onmessage = (event) => event.waitUntil(event.ports.length ? give(event.data, event.ports[0]) : keep(event.data));
