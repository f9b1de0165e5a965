// Entries of the state that the service fills. Each is the answer to its present question, or says that it is not.

import { follow, state, update } from "./state.js";

const RETRY_MS = 3000;
// The same question, asked again because the store changed, is mostly answered before anyone could notice.
const GRACE_MS = 700;

/**
 * Keep `state[name]` as `{question, value, error, isCurrent}`. `ask(state)` gives the question as JSON, or null
 * for none, and `load(question, options)` its answer. It is asked again when `version(state)` changes, but no
 * sooner than `restMs` after the last time.
 * Until the new answer comes, the old one is not current. Without `keepsOld`, a new question drops it at once.
 */
export function keepAnswered(
  name,
  ask,
  load,
  { version = (s) => s.session.version, restMs = 0, keepsOld = true } = {},
) {
  let asked = "null";
  let run = null;
  let timer = null;
  const set = (entries) => update({ [name]: { ...state[name], ...entries } });

  async function start() {
    clearTimeout(timer);
    const mine = (run = { control: new AbortController(), version: version(state), startMs: Date.now(), isOpen: true });
    const question = JSON.parse(asked);
    const options = { signal: mine.control.signal, leastRevision: state.session.revision };
    const outcome = await load(question, options).then(
      (value) => ({ value, error: null }),
      (error) => ({ value: null, error }),
    );
    if (run !== mine) return;
    clearTimeout(timer);
    mine.isOpen = false;
    set({ ...outcome, question, isCurrent: true });
    if (outcome.error?.isPassing) timer = setTimeout(start, RETRY_MS);
    else renew();
  }

  // A call that is under way may finish, or a busy store would never let one.
  function renew() {
    if (!run || run.isOpen || run.version === version(state)) return;
    clearTimeout(timer);
    const waitMs = run.startMs + restMs - Date.now();
    if (waitMs > 0) return void (timer = setTimeout(renew, waitMs));
    start();
    timer = setTimeout(() => set({ isCurrent: false }), GRACE_MS);
  }

  update({ [name]: { question: null, value: null, error: null, isCurrent: true } });
  follow(
    (s) => (s.session ? [JSON.stringify(ask(s) ?? null), version(s)] : ["null", null]),
    (question) => {
      if (question === asked) return renew();
      asked = question;
      run?.control.abort();
      run = null;
      clearTimeout(timer);
      if (asked === "null") return set({ question: null, value: null, error: null, isCurrent: true });
      set({ error: null, isCurrent: false, ...(!keepsOld && { value: null }) });
      start();
    },
  );
}
