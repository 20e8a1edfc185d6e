import type { Resources } from "../../resources/resources.js";
import { isCommon, type Sign, type Usage } from "./usage.js";

/** The scalars of all counted agents, which shares and headroom are measured against. */
export class Pool {
  /** Changes whenever the totals do, which changes every share. */
  version = 0;
  private readonly forSharing = new Map<string, number>();
  private readonly inCommon = new Map<string, number>();

  constructor(private readonly excludedFromSharing: ReadonlySet<string>) {}

  add(total: Resources, sign: Sign): void {
    total.scalars().forEachQuantity((kind, amount) => {
      if (!this.excludedFromSharing.has(kind.name)) addTo(this.forSharing, kind.name, sign * amount);
      if (isCommon(kind)) addTo(this.inCommon, kind.name, sign * amount);
    });
    this.version++;
  }

  /** Thousandths that are neither reserved nor revocable. */
  common(name: string): number {
    return this.inCommon.get(name) ?? 0;
  }

  /** The largest fraction of any one resource that `usage` holds. */
  dominantShareOf(usage: Usage): number {
    let share = 0;
    for (const [name, total] of this.forSharing) share = Math.max(share, usage.held(name) / total);
    return share;
  }
}

/** Keeps no zeros, so that a name is listed only while there is some of it. */
export function addTo(totals: Map<string, number>, name: string, change: number): void {
  const total = (totals.get(name) ?? 0) + change;
  if (total === 0) totals.delete(name);
  else totals.set(name, total);
}
