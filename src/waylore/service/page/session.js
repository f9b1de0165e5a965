// Keeps the page in step with the store: its revision, and the lists that all views use.

import { keepAnswered } from "./answers.js";
import { allPages, call } from "./api.js";
import { state, update } from "./state.js";

const POLL_MS = 2000;
const POLL_TIMEOUT_S = 10;
const MOST_LAG_S = 10;

let outages = 0;
let wake = () => {};

/** Look at once, as after a change that this page made. */
export const checkStore = () => wake();

async function look() {
  try {
    const { lag_s, ...session } = await call("session", { timeoutS: POLL_TIMEOUT_S });
    session.content = [session.store, session.map, session.revision].join();
    // After an outage, all that is quick to ask is asked again: the service may have been replaced.
    session.version = `${session.content} ${outages}`;
    if (JSON.stringify(session) !== JSON.stringify(state.session)) update({ session });
    update({ outage: lag_s > MOST_LAG_S ? "The service is behind its store." : null });
  } catch (error) {
    if (!state.outage) outages++;
    update({ outage: error.message });
  }
}

export async function followStore() {
  update({ session: null, outage: null });
  const always = () => true;
  keepAnswered("status", always, (_, options) => call("status", options));
  keepAnswered("stations", always, async (_, options) => (await call("stations", options)).stations, {
    restMs: POLL_MS,
  });
  keepAnswered("traffic", always, async (_, options) => (await call("traffic", options)).traffic);
  keepAnswered("vehicles", always, async (_, options) =>
    (await allPages("vehicles", {}, "vehicles", "after", options)).flat(),
  );
  for (const name of ["online", "offline", "visibilitychange"]) addEventListener(name, checkStore);
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!document.hidden || !state.session) await look();
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
  }
}
