// Requests to the service. Addresses are relative, so the page also works under a proxy's path prefix.

import { recall } from "./storage.js";

const MOST_RETRIES = 3;
const LONGEST_PAUSE_MS = 10_000;
const SETTING_NAME = / \([a-z]+(_[a-z]+)+\)/g; // as in "(max_characters)", which only an operator can use

/** Sends "unauthorized" when a key is needed, and "usable" when requests that failed may now succeed. */
export const server = new EventTarget();

export const currentKey = () => recall("key", "sessionStorage") || "";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let isWatching = false;

/** Waits out an outage. A server that answers at once had none, and repeating the request would loop. */
async function watchForReturn() {
  if (isWatching) return;
  isWatching = true;
  let failures = 0;
  while (!(await fetch("health/ready").catch(() => null))?.ok) {
    await pause(Math.min(1000 * ++failures, LONGEST_PAUSE_MS));
  }
  isWatching = false;
  if (failures) server.dispatchEvent(new Event("usable"));
}

/** `isPassing` says that the fault is not the request's own. */
function failure(message, status = 0, code = "") {
  const isPassing = [0, 401, 408, 429].includes(status) || status >= 500;
  return Object.assign(new Error(message), { status, code, isPassing });
}

async function send(path, key, options) {
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  try {
    return await fetch(path, { ...options, headers });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    watchForReturn();
    throw failure("The server cannot be reached. Check that it is running and that you are online.");
  }
}

async function refusal(response, key) {
  const { status } = response;
  if (status === 401) {
    if (key === currentKey()) server.dispatchEvent(new Event("unauthorized"));
    return failure(key ? "The server refused this API key." : "Enter your API key above.", status);
  }
  const { detail, code } = await response.json().catch(() => ({})); // a proxy's refusal may be HTML
  const message = detail?.replace(SETTING_NAME, "") ?? `The server answered with status ${status}.`;
  return failure(message, status, code);
}

/** Waits and repeats while the server asks for that, telling `onWait`. Throws an error meant for the user. */
export async function request(path, { onWait, key, ...options } = {}) {
  for (let retries = 0; ; retries++) {
    const sentKey = key ?? currentKey();
    const response = await send(path, sentKey, options);
    if (response.ok) return response;
    const error = await refusal(response, sentKey);
    const seconds = Number(response.headers.get("Retry-After"));
    if (!seconds || retries === MOST_RETRIES || error.code === "store_unavailable") {
      if (error.status >= 502) watchForReturn();
      throw error;
    }
    onWait?.(`${error.message} Trying again in ${seconds} s.`);
    await pause(1000 * seconds);
  }
}

export const getJson = async (path, options) => (await request(path, options)).json();

export function sendJson(path, body, options) {
  const headers = { "Content-Type": "application/json" };
  return getJson(path, { method: "POST", ...options, headers, body: JSON.stringify(body) });
}

/** Posts the fields that have a value as a form. */
export function sendForm(path, fields, options) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  return getJson(path, { method: "POST", ...options, body });
}

/** Returns a function that aborts the signal it last gave out, which stops that work on the server too. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
