/** Requests to the master that served the page. Paths are relative, so that a proxy may put it under a prefix. */
import type { Call } from "../wire/generated/master.js";

/** A master that is frozen closes no connection. */
const TIMEOUT_MS = 30_000;
const PULSE_TIMEOUT_MS = 2500;
const MAX_REFUSAL_CHARS = 1000;

export const REDIRECTED = 307;

let hasBeenAdmitted = false;

export type Fields = Readonly<Record<string, string | number | undefined>>;

export class RequestError extends Error {
  constructor(
    message: string,
    /** Unset if there was no answer. */
    readonly status?: number,
  ) {
    super(message);
  }
}

export function queryOf(fields: Fields): URLSearchParams {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  const text = await request(path, {}, signal);
  try {
    return JSON.parse(text);
  } catch {
    throw new RequestError("The answer is not a master's. A proxy may be in the way.");
  }
}

export async function postForm(path: string, fields: Fields): Promise<void> {
  await request(path, { method: "POST", body: queryOf(fields) });
}

export async function call(body: Call): Promise<void> {
  const headers = { "Content-Type": "application/json" };
  await request("api/v1", { method: "POST", headers, body: JSON.stringify(body) });
}

/** `fetch` cannot name a user, and only a password that takes the place of the last makes a browser forget that. */
export async function signOut(): Promise<void> {
  for (const realm of ["readonly", "readwrite"]) {
    const request = new XMLHttpRequest();
    request.open("POST", `holdfast/sign-out?realm=${realm}`, true, "signed-out", "signed-out");
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send();
    });
    if (request.status !== 200)
      throw new RequestError("Could not sign out. Close the browser instead.", request.status);
  }
}

/** Rejects unless the master answers promptly. It needs no password. */
export async function checkPulse(signal: AbortSignal): Promise<void> {
  const soon = AbortSignal.any([signal, AbortSignal.timeout(PULSE_TIMEOUT_MS)]);
  await fetch("health", { signal: soon, cache: "no-store" }).catch(unanswered);
}

function unanswered(): never {
  throw new RequestError("The master does not answer.");
}

async function request(path: string, init: RequestInit, given?: AbortSignal): Promise<string> {
  // A change, and the first reads, may be waiting for a person to type a password.
  const signal = given && hasBeenAdmitted ? AbortSignal.any([given, AbortSignal.timeout(TIMEOUT_MS)]) : given;
  // The leader is another origin, which a script may not read.
  const response = await fetch(path, { ...init, signal, redirect: "manual", cache: "no-store" }).catch(
    unanswered,
  );
  if (response.type === "opaqueredirect") throw new RequestError("This master no longer leads.", REDIRECTED);
  const text = await response.text().catch(unanswered);
  if (response.ok || response.status === 401) hasBeenAdmitted = response.ok;
  if (response.ok) return text;
  throw new RequestError(
    text.slice(0, MAX_REFUSAL_CHARS) || `The master answered ${response.status}.`,
    response.status,
  );
}
