/** Gets a stock agent to authenticate again, which it does only when it takes its master for lost. */
import type { Clock } from "../../system/clock.js";
import { setNewest } from "./bounded.js";

/** Every ping is answered, so reminders must be spaced or they would feed themselves. */
const REMINDER_INTERVAL_MS = 5000;
/** How long an agent that was never told otherwise waits for a ping. */
const DEFAULT_PATIENCE_MS = 75_000;
/** Lets the agent's own timer fire first. */
const MARGIN_MS = 15_000;
/** Well above the largest clusters. Forgetting one costs an extra ping. */
const MAX_REMINDED = 200_000;

export class Reminders {
  private readonly quiet = new Map<string, { readonly untilMs: number; readonly isSilence: boolean }>();
  private readonly silenceMs: number;

  /**
   * @param patienceMs How long this master tells agents to wait for a ping.
   * @param ping Sends a ping that says "not connected".
   */
  constructor(
    private readonly clock: Clock,
    patienceMs: number,
    private readonly ping: (pid: string) => void,
  ) {
    this.silenceMs = Math.max(patienceMs, DEFAULT_PATIENCE_MS) + MARGIN_MS;
  }

  /**
   * An agent that believes itself registered starts over on such a ping. One that is registering believes
   * itself authenticated, and starts over only when a ping is followed by silence.
   */
  remind(pid: string, isRegistering: boolean): void {
    const nowMs = this.clock.nowMs();
    const quiet = this.quiet.get(pid);
    if (quiet && nowMs < quiet.untilMs && (quiet.isSilence || !isRegistering)) return;
    const untilMs = nowMs + (isRegistering ? this.silenceMs : REMINDER_INTERVAL_MS);
    setNewest(this.quiet, pid, { untilMs, isSilence: isRegistering }, MAX_REMINDED);
    this.ping(pid);
  }

  isSilentTo(pid: string): boolean {
    const quiet = this.quiet.get(pid);
    return quiet?.isSilence === true && this.clock.nowMs() < quiet.untilMs;
  }

  forget(pid: string): void {
    this.quiet.delete(pid);
  }
}
