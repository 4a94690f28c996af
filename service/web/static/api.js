// Requests to the service. Addresses are relative, so the page also works under a proxy's path prefix.

import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";

const MOST_RETRIES = 3;

let key = recall("key", "sessionStorage") ?? "";

export function setUpKey(onChange) {
  const form = byId("key-form");
  byId("key").value = key;
  form.hidden = Boolean(key) || !("needsKey" in document.body.dataset);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    key = byId("key").value.trim();
    remember("key", key, "sessionStorage");
    form.hidden = Boolean(key);
    byId("source").focus();
    onChange();
  });
}

async function send(path, options) {
  const headers = { ...options.headers };
  if (key) headers.Authorization = `Bearer ${key}`;
  try {
    return await fetch(path, { ...options, headers });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server cannot be reached: check that it is running, then try again.");
  }
}

async function reason(response) {
  if (response.status === 401) {
    byId("key-form").hidden = false;
    return key ? "The server refused this API key: enter another above." : "Enter your API key above.";
  }
  const problem = await response.json().catch(() => ({})); // a proxy's refusal may be HTML
  return problem.detail ?? `The server answered with status ${response.status}: try again.`;
}

/** Waits and repeats while the server asks for that, telling `onWait`. Throws an error meant for the user. */
export async function request(path, { onWait, ...options } = {}) {
  for (let retries = 0; ; retries++) {
    const response = await send(path, options);
    if (response.ok) return response;
    const error = Object.assign(new Error(await reason(response)), { status: response.status });
    const seconds = Number(response.headers.get("Retry-After"));
    if (!seconds || retries === MOST_RETRIES) throw error;
    onWait?.(`${error.message} Trying again in ${seconds} s.`);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

export const getJson = async (path, options) => (await request(path, options)).json();

export function postJson(path, body, options) {
  const headers = { "Content-Type": "application/json" };
  return getJson(path, { ...options, method: "POST", headers, body: JSON.stringify(body) });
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
