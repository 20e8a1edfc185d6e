/** Keeps what is on the screen current, by asking again. */
import { useEffect, useState } from "preact/hooks";
import { type Fields, get, queryOf, RequestError } from "./api.js";

const MIN_PAUSE_MS = 2000;
const MAX_PAUSE_MS = 30_000;

/** A pause of this many times an answer's delay keeps an open page from weighing on a large or busy master. */
const PAUSE_PER_DELAY = 10;

export interface Live<T> {
  /** The latest answer, which stays while the next is awaited and when that fails. */
  readonly data?: T;
  readonly error?: RequestError;
  /** The data is for an earlier search or page. */
  readonly isOutdated: boolean;
}

const refreshes = new EventTarget();

/** Makes everything on the screen ask at once. */
export function refresh(): void {
  refreshes.dispatchEvent(new Event("refresh"));
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh();
});

/** Calls `load` again and again, one call at a time, and afresh whenever `key` changes. */
export function useLive<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  minPauseMs = MIN_PAUSE_MS,
  maxPauseMs = MAX_PAUSE_MS,
): Live<T> {
  const [latest, setLatest] = useState<{ key?: string; data?: T; error?: RequestError }>({});
  useEffect(() => {
    let current = new AbortController();
    let timer: number | undefined;
    const stop = () => {
      current.abort();
      clearTimeout(timer);
    };
    const ask = async () => {
      stop();
      current = new AbortController();
      const [{ signal }, startMs] = [current, performance.now()];
      let pauseMs = 0;
      try {
        const data = await load(signal);
        pauseMs = Math.min((performance.now() - startMs) * PAUSE_PER_DELAY, maxPauseMs);
        if (!signal.aborted) setLatest({ key, data });
      } catch (thrown) {
        if (signal.aborted) return;
        const error = thrown instanceof RequestError ? thrown : new RequestError(String(thrown));
        setLatest((before) => ({ key, data: before.key === key ? before.data : undefined, error }));
        // Each further try would make the browser ask for a password again.
        if (error.status === 401) return;
      }
      if (signal.aborted) return;
      timer = window.setTimeout(() => document.hidden || ask(), Math.max(minPauseMs, pauseMs));
    };
    void ask();
    refreshes.addEventListener("refresh", ask);
    return () => {
      stop();
      refreshes.removeEventListener("refresh", ask);
    };
  }, [key]);
  return { data: latest.data, error: latest.error, isOutdated: latest.key !== key };
}

export function useReport<T>(name: string, fields: Fields = {}, minPauseMs?: number): Live<T> {
  const path = `holdfast/${name}?${queryOf(fields)}`;
  return useLive(path, (signal) => get<T>(path, signal), minPauseMs);
}
