// Carries things across a reload. Browsers write their storage to disk, so voices and tokens go through the
// memory of a service worker instead.

const KEY = "streamid";
const PATIENCE_MS = 4000;

// There is none without HTTPS or localhost, and a browser may refuse one.
const registered = navigator.serviceWorker?.register(new URL("keeper.js", import.meta.url)).catch(() => null);

/** `gather()` gives { plain, secret } as the page goes. `plain` outlasts the worker, in the tab's storage. */
export async function leaveOnUnload(gather) {
  let registration;
  addEventListener("pagehide", () => {
    const [{ plain, secret }, ticket] = [gather(), crypto.getRandomValues(new Uint32Array(4)).join()];
    registration?.active?.postMessage({ ticket, secret });
    sessionStorage.setItem(KEY, JSON.stringify({ ticket, plain }));
  });
  registration = await registered;
}

/** What the page before this one left: { plain, secret }, either of which may be missing. */
export async function collect() {
  let left;
  try {
    left = JSON.parse(sessionStorage.getItem(KEY));
    sessionStorage.removeItem(KEY);
  } catch {
    // The browser blocks storage for this site.
  }
  if (!left) return {};
  const secret = await new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    setTimeout(resolve, PATIENCE_MS);
    Promise.resolve(registered).then((found) => (found?.active ? found.active.postMessage(left.ticket, [port2]) : resolve()));
  });
  return { plain: left.plain, secret };
}
