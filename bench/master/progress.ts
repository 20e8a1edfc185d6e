/** A master that takes this long over one step is stuck. */
const PATIENCE_MS = 300_000;

type Milestone = "registered" | "subscribed" | "acknowledged" | "offered" | "reregistered";

/** Counts what the load has seen, and wakes the one step that waits for a count. Nothing polls. */
export class Progress {
  readonly counts: Record<Milestone, number> = {
    registered: 0,
    subscribed: 0,
    acknowledged: 0,
    offered: 0,
    reregistered: 0,
  };
  #failure: Error | undefined;
  #onChange: (() => void) | undefined;

  count(milestone: Milestone): void {
    this.counts[milestone]++;
    this.#onChange?.();
  }

  /** The master did something that makes the figures worthless. */
  fail(reason: string): void {
    this.#failure ??= new Error(reason);
    this.#onChange?.();
  }

  requireNoFailure(): void {
    if (this.#failure) throw this.#failure;
  }

  reach(milestone: Milestone, goal: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => this.fail(`Only ${this.counts[milestone]} of ${goal} were ${milestone} in time`),
        PATIENCE_MS,
      );
      this.#onChange = () => {
        if (!this.#failure && this.counts[milestone] < goal) return;
        clearTimeout(timer);
        this.#onChange = undefined;
        if (this.#failure) reject(this.#failure);
        else resolve();
      };
      this.#onChange();
    });
  }
}
