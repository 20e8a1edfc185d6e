import type { Resources } from "../../resources/resources.js";
import type { Agent } from "./agent.js";
import type { Account } from "./role.js";

/** So many cost nothing, and a small cluster never waits. */
const MIN_PER_INTERVAL = 100;

/**
 * A reminder is an offer of nothing more than the framework turned down the last time. An idle cluster would make them
 * as fast as filters expire, so past an allowance each agent gets one in each allocation interval, as under Mesos.
 * No other offer waits.
 */
export class Reminders {
  private readonly waiting = new Set<Agent>();
  private allowance = 0;
  private renewalMs = 0;

  /** @param onDue Told of each agent that has waited, when the next interval begins. */
  constructor(
    private readonly intervalMs: number,
    private readonly onDue: (agent: Agent) => void,
  ) {}

  get dueMs(): number | undefined {
    return this.waiting.size > 0 ? this.renewalMs : undefined;
  }

  isWaiting(agent: Agent): boolean {
    return this.waiting.has(agent);
  }

  renew(nowMs: number): void {
    if (nowMs < this.renewalMs) return;
    this.renewalMs = nowMs + this.intervalMs;
    this.allowance = Math.max(MIN_PER_INTERVAL, this.waiting.size);
    for (const agent of this.waiting) this.onDue(agent);
    this.waiting.clear();
  }

  /** Whether this offer must wait. If so, its agent is due again in the next interval. */
  holdsBack(agent: Agent, account: Account, offer: Resources): boolean {
    if (this.allowance > 0 || !isReminder(agent, account, offer)) return false;
    this.waiting.add(agent);
    return true;
  }

  offered(agent: Agent, account: Account, offer: Resources): void {
    if (isReminder(agent, account, offer)) this.allowance--;
  }
}

function isReminder({ turnedDown }: Agent, account: Account, offer: Resources): boolean {
  const last = turnedDown?.get(account);
  return last?.revivals === account.revivals && last.resources.contains(offer);
}
