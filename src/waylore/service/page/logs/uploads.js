// The logs that were given to the page. They are sent one at a time, and each keeps its outcome.

import { call } from "../api.js";
import { checkStore } from "../session.js";
import { state, update } from "../state.js";

const LEAST_TIMEOUT_S = 300;
const SLOWEST_BYTES_PER_S = 20_000;
let isSending = false;

export const isOpen = ({ result, error }) => !result && !error;
const replace = (upload, outcome) =>
  update({ uploads: state.uploads.map((each) => (each === upload ? { ...each, ...outcome } : each)) });

async function sendAll() {
  if (isSending) return;
  isSending = true;
  for (let upload; (upload = state.uploads.find(isOpen));) {
    const { file, vehicle } = upload;
    const options = { file, timeoutS: LEAST_TIMEOUT_S + Math.round(file.size / SLOWEST_BYTES_PER_S) };
    const path = vehicle ? `trips?${new URLSearchParams({ vehicle })}` : "trips";
    replace(
      upload,
      await call(path, options).then(
        (result) => ({ result }),
        (error) => ({ error }),
      ),
    );
  }
  isSending = false;
  checkStore();
}

/** `vehicle` is for logs that name none. */
export function addUploads(files, vehicle) {
  update({ uploads: [...state.uploads, ...files.map((each) => ({ ...each, vehicle }))] });
  sendAll();
}

export function sendAgain(uploads, vehicle) {
  update({ uploads: state.uploads.map((each) => (uploads.includes(each) ? { ...each, vehicle, error: null } : each)) });
  sendAll();
}
