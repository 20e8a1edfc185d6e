/** What runs can get to. A run that passes says nothing about what it never reached, so each is counted. */
export const MILESTONES = [
  "task ran",
  "task group ran",
  "custom executor ran",
  "executor failed to start",
  "update of a task that the agent lacks",
  "port used",
  "task id reused",
  "task id on two agents",
  "launch cancelled in the outbox",
  "launch reconciled",
  "pending task killed",
  "executor message delivered",
  "executor shut down",
  "RESERVE applied",
  "UNRESERVE applied",
  "CREATE applied",
  "DESTROY applied",
  "CREATE_DISK applied",
  "DESTROY_DISK applied",
  "operation dropped",
  "operation feedback acknowledged",
  "removal by TEARDOWN",
  "removal by OPERATOR",
  "removal by FAILOVER_TIMEOUT",
  "confirmed by acknowledgement",
  "confirmed by GET_FRAMEWORKS",
  "confirmed by inventory",
  "removal reopened",
  "shutdown hung",
  "update of a terminating framework dropped",
  "message dropped by a disconnected agent",
  "message discarded for its broken link",
  "older connection cut off",
  "agent unreachable",
  "agent ORPHANED",
  "agent LEFT",
  "agent GONE",
  "task condemned after a write-off",
  "task condemned by --lost_task_policy",
  "framework adopted",
  "scheduler failed over",
  "quota set",
  "quota removed",
  "weight set",
  "quota recovered",
  "weight recovered",
  "offer cut to a limit",
  "offer cut for another's guarantee",
  "unreachable claim left out of quota",
  "guarantee met by offers",
  "agent deactivated",
  "agent reactivated",
  "task killed by a drain",
  "agent drained",
  "machine down",
  "machine up",
  "job put off",
  "job left for a later turn",
  "call left for a later turn",
  "agent authenticated",
  "commit took seconds",
  "standby took over",
  "old leader fenced",
  "lease lapsed",
  "ZooKeeper request repeated",
  "master crashed amid a commit",
  "master crashed before its sends",
  "master crashed amid its sends",
  "master restarted during a removal",
  "master stalled",
  "master replaced",
  "master restored",
  "unsent launch lost in a failover",
  "kill held",
  "teardown held",
  "drain held",
  "down held",
  "gone held",
  "held order: carry-out",
  "held order: discard",
] as const;

export type Milestone = (typeof MILESTONES)[number];

export class Reach {
  private readonly counts = new Map<string, number>();

  count(milestone: Milestone): void {
    this.counts.set(milestone, this.of(milestone) + 1);
  }

  /** For a name that is put together at run time, and may be no milestone. */
  countIfKnown(name: string): void {
    const milestone = MILESTONES.find((each) => each === name);
    if (milestone) this.count(milestone);
  }

  of(milestone: Milestone): number {
    return this.counts.get(milestone) ?? 0;
  }

  toString(): string {
    return MILESTONES.map((each) => `${String(this.of(each)).padStart(10)}  ${each}`).join("\n");
  }
}
