import type { Pause, Span } from "./collector.js";

/** Where the master's time goes: the core, the codecs of its messages, and the registry with its thread. */
export type Part = "core" | "codecs" | "registry";

export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export function heapBytes(): number {
  if (!globalThis.gc) throw new Error("Run Node with --expose-gc, as `npm run bench:scale` does.");
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** What one turn held up the loop for. */
export interface Stall extends Span {
  readonly ms: number;
  readonly writes: number;
  readonly effects: number;
}

/** Counts the process's CPU time, so that other load on the machine matters little. */
export class Meter {
  readonly spentMs: Record<Part, number> = { core: 0, codecs: 0, registry: 0 };
  readonly stalls: Stall[] = [];
  pauses: readonly Pause[] = [];
  private stallMs = 0;

  get totalMs(): number {
    return this.spentMs.core + this.spentMs.codecs + this.spentMs.registry;
  }

  /** For work that holds up the loop. */
  blocking<T>(part: Part, work: () => T): T {
    const [startMs, startCpuMs] = [performance.now(), cpuMs()];
    const result = work();
    const usedMs = cpuMs() - startCpuMs;
    this.spentMs[part] += usedMs;
    // The clock also counts other processes, and CPU time also counts the collector's threads.
    this.stallMs += Math.min(usedMs, performance.now() - startMs);
    return result;
  }

  async waiting(part: Part, work: Promise<void>): Promise<void> {
    const startCpuMs = cpuMs();
    await work;
    this.spentMs[part] += cpuMs() - startCpuMs;
  }

  /** A whole turn counts as one stall, though the real loop reads its sockets during the commit. */
  endTurn(startMs: number, writes: number, effects: number): void {
    this.stalls.push({ startMs, endMs: performance.now(), ms: this.stallMs, writes, effects });
    this.stallMs = 0;
  }
}
