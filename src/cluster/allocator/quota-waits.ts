import type { QuotaScope, Quotas } from "./quotas.js";
import type { Role } from "./role.js";
import type { Sweep } from "./sweep.js";

/** One resource that quota has kept from one scope. */
interface Wait {
  readonly scope: QuotaScope;
  readonly name: string;
  /** The least room with which an agent was examined since the last sweep was asked for. */
  leastRoom: number;
  readonly sweep: Sweep;
}

/**
 * Brings spare agents back when quota makes room for them, which a change on any other agent can do.
 *
 * A sweep runs only while the room lasts. So a role at its limit that finishes one task causes a look at
 * about one agent, however many stand idle.
 */
export class QuotaWaits {
  private readonly waits = new Map<QuotaScope, Map<string, Wait>>();
  /** Leaves out those that are stopped by their own limit, since only their own role's use can change that. */
  private readonly watched = new Set<Wait>();

  constructor(
    private readonly quotas: Quotas,
    private readonly newSweep: () => Sweep,
  ) {}

  get watchedCount(): number {
    return this.watched.size;
  }

  /** Notes that an agent had more of `name` than the `room` that the scope has left. */
  heldBack(scope: QuotaScope, name: string, room: number): void {
    const byName = this.waits.get(scope) ?? new Map<string, Wait>();
    let wait = byName.get(name);
    if (!wait) {
      wait = { scope, name, leastRoom: Number.POSITIVE_INFINITY, sweep: this.newSweep() };
      this.waits.set(scope, byName.set(name, wait));
    }
    if (room >= wait.leastRoom) return;
    wait.leastRoom = room;
    this.watched.add(wait);
  }

  /** To be called when what a role with a quota holds has changed. */
  useChanged(role: Role, wasSpent: boolean): void {
    if (wasSpent && !this.quotas.isSpent(role)) {
      // A spent role is passed over without a look, so any agent may have been kept from it.
      for (const [name] of role.quota?.limits.entries() ?? []) this.heldBack(role, name, 0);
    }
    for (const wait of this.waits.get(role)?.values() ?? []) this.watched.add(wait);
  }

  forget(scope: QuotaScope): void {
    for (const wait of this.waits.get(scope)?.values() ?? []) this.watched.delete(wait);
    this.waits.delete(scope);
  }

  /** The sweeps that have agents left to visit, and room to offer them in. */
  openSweeps(): Sweep[] {
    const open: Sweep[] = [];
    for (const wait of this.watched) {
      const { scope, name, sweep } = wait;
      const room = this.quotas.room(scope, name);
      if (room > wait.leastRoom) {
        wait.leastRoom = Number.POSITIVE_INFINITY;
        sweep.request();
      }
      const unfinished = sweep.dueMs !== undefined;
      const roomNeeded = unfinished ? 0 : wait.leastRoom;
      if (room > roomNeeded) open.push(sweep);
      else if (this.quotas.roomUnderLimit(scope, name) <= roomNeeded) this.watched.delete(wait);
    }
    return open;
  }
}
