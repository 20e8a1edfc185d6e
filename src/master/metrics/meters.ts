/** What only the master's shell can measure, since the core has no clock. */

import {
  Cluster,
  counter,
  type Family,
  gauge,
  type Input,
  type Outcome,
  type Recovery,
  sample,
  type Write,
} from "../../cluster/index.js";
import type { Registry } from "../../registry/registry.js";
import { nowMs } from "../../system/clock.js";
import { Latency } from "./latency.js";

/** The core, recovered from the registry, with its allocations and its commits timed. */
export class MeteredCluster extends Cluster {
  private readonly commits = new Latency(
    "registrar/state_store_ms",
    "registry_commit_duration",
    "Time to make one turn's writes durable.",
  );
  private readonly allocations = new Latency(
    "allocator/mesos/allocation_run_ms",
    "allocation_duration",
    "Time that one allocation run takes.",
  );
  private readonly allocationWaits = new Latency(
    "allocator/mesos/allocation_run_latency_ms",
    "allocation_wait",
    "Time from when there is something to allocate until a run begins.",
  );
  private readonly recoveryMs: number;
  private allocationDueMs = Infinity;

  constructor(
    recovery: Recovery,
    private readonly registry: Registry,
    startedMs: number,
    private readonly onProgress?: () => void,
  ) {
    super(recovery);
    this.recoveryMs = nowMs() - startedMs;
  }

  override apply(input: Input, atMs: number): Outcome {
    // After an election, every agent's inventory can arrive in one round of the event loop.
    this.onProgress?.();
    const outcome = super.apply(input, atMs);
    if (this.allocationDueMs > atMs) this.noteAllocationDue(atMs);
    return outcome;
  }

  async commit(writes: readonly Write[]): Promise<void> {
    const startMs = nowMs();
    await this.registry.commit(writes);
    this.commits.record(startMs, nowMs());
  }

  families(): Family[] {
    return [
      ...[this.commits, this.allocations, this.allocationWaits].map((each) => each.family(nowMs())),
      counter("allocation_runs", "Allocation runs that had something to look at.", [
        sample("allocator/mesos/allocation_runs", this.allocations.count),
      ]),
      gauge("registry_recovery_seconds", "Time that it took to recover from the registry.", [
        { ...sample("registrar/state_fetch_ms", this.recoveryMs), scale: 1 / 1000 },
      ]),
      gauge("registry_size_bytes", "The size of the registry's data file.", [
        sample("registrar/registry_size_bytes", this.registry.sizeBytes()),
      ]),
    ];
  }

  /** Every turn comes through here, and most have nothing to allocate. Those are no runs. */
  protected override allocate(): void {
    const startMs = nowMs();
    const isDue = (this.state.allocator.nextWakeMs() ?? Infinity) <= this.state.nowMs;
    super.allocate();
    const endMs = nowMs();
    if (isDue) {
      this.allocationWaits.record(Math.min(this.allocationDueMs, startMs), startMs);
      this.allocations.record(startMs, endMs);
    }
    this.noteAllocationDue(endMs);
  }

  private noteAllocationDue(atMs: number): void {
    this.allocationDueMs = Math.max(atMs, this.state.allocator.nextWakeMs() ?? Infinity);
  }
}
