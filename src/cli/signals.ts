import { constants } from "node:os";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export type StopSignal = (typeof STOP_SIGNALS)[number];

/** Under npm one Ctrl-C arrives twice, from the terminal and passed on by npm. Closer than this is one. */
const ECHO_WINDOW_MS = 1000;

const PARENT_CHECK_MS = 250;

export function statusForSignal(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Calls `listener` for each request to stop, in place of the default of dying on the spot. */
export function onStopRequest(
  listener: (signal: StopSignal) => void,
  signals: readonly StopSignal[] = STOP_SIGNALS,
): void {
  let lastAtMs = Number.NEGATIVE_INFINITY;
  for (const signal of signals) {
    process.on(signal, () => {
      if (performance.now() - lastAtMs < ECHO_WINDOW_MS) return;
      lastAtMs = performance.now();
      listener(signal);
    });
  }
}

export function stopRequested(): Promise<StopSignal> {
  return new Promise((resolve) => onStopRequest(resolve));
}

/** For a master or an agent, to which SIGHUP means a reload. */
export function daemonStopRequested(): Promise<StopSignal> {
  return new Promise((resolve) => onStopRequest(resolve, ["SIGINT", "SIGTERM"]));
}

/** npm, and the shell that it starts, can die without passing a signal on. That counts as a hang-up. */
export function hangUpWithNpm(): void {
  if (process.env.npm_lifecycle_event === undefined) return;
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    process.kill(process.pid, "SIGHUP");
  }, PARENT_CHECK_MS).unref();
}
