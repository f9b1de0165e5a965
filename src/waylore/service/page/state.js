// The page's one state. Nothing in it is changed in place, so a view can tell by identity what is new.

export const state = {};

const followers = [];
let isScheduled = false;

/** Replace some of the state's entries. The views follow before the browser next paints. */
export function update(entries) {
  Object.assign(state, entries);
  if (!isScheduled) queueMicrotask(notify);
  isScheduled = true;
}

/** Call `react(...select(state))` at the start, and whenever one of the selected values changes. */
export function follow(select, react) {
  followers.push({ select, react, seen: null });
  update({});
}

function notify() {
  isScheduled = false;
  for (const follower of followers) {
    const values = follower.select(state);
    if (follower.seen?.every((value, i) => Object.is(value, values[i]))) continue;
    follower.seen = values;
    try {
      follower.react(...values);
    } catch (error) {
      reportError(error); // The other views must not be left showing an old state.
    }
  }
}
