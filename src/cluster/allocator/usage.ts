import type { Kind } from "../../resources/kind.js";
import { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import type { AgentId } from "../ids.js";

export type Sign = 1 | -1;
export type Hold = "offered" | "claimed";

/** Resources that any role could have for certain. Only these are rationed by quota. */
export const isCommon = (kind: Kind): boolean => kind.role === undefined && !kind.revocable;

export const isScalar = (kind: Kind): boolean => kind.template.type === "SCALAR";

/** Thousandths of one resource name. */
interface Row {
  readonly scalar: boolean;
  offered: number;
  claimed: number;
  commonOffered: number;
  commonClaimed: number;
  reserved: number;
}

export type Holds = Readonly<Record<Hold, Resources>>;

const NO_HOLDS: Holds = { offered: Resources.EMPTY, claimed: Resources.EMPTY };

/** Counts each shared volume once, however many tasks and offers hold it. */
export function withoutCopies(holds: Holds): Holds {
  const claimed = holds.claimed.withSingleCopies();
  return { claimed, offered: holds.offered.withSingleCopies().minus(claimed.shared()) };
}

/** Running totals of what a framework, a role or the whole cluster holds. */
export class Usage {
  private readonly rows = new Map<string, Row>();
  private sharedVolumes: Map<AgentId, Holds> | undefined;

  charge(agentId: AgentId, hold: Hold, resources: Resources, sign: Sign): void {
    const exclusive = resources.nonShared();
    this.tally(hold, exclusive, sign);
    if (exclusive !== resources) this.chargeShared(agentId, hold, resources.shared(), sign);
  }

  reserve(resources: Resources, sign: Sign): void {
    resources.forEachQuantity((kind, amount) => {
      this.rowOf(kind).reserved += sign * amount;
    });
  }

  held(name: string): number {
    const row = this.rows.get(name);
    return row ? row.offered + row.claimed : 0;
  }

  heldInCommon(name: string): number {
    const row = this.rows.get(name);
    return row ? row.commonOffered + row.commonClaimed : 0;
  }

  /** What counts against a quota. Offers do, since they may be accepted. */
  towardQuota(name: string): number {
    const row = this.rows.get(name);
    return row ? row.commonOffered + row.commonClaimed + row.reserved : 0;
  }

  quantities(amountOf: (row: Readonly<Row>) => number): Quantities {
    if (this.rows.size === 0) return Quantities.EMPTY;
    const amounts = [...this.rows].map(([name, row]) => [name, amountOf(row)] as const);
    return Quantities.of(amounts.filter(([, amount]) => amount > 0));
  }

  private chargeShared(agentId: AgentId, hold: Hold, volumes: Resources, sign: Sign): void {
    this.sharedVolumes ??= new Map();
    const before = this.sharedVolumes.get(agentId) ?? NO_HOLDS;
    const after = { ...before, [hold]: sign > 0 ? before[hold].plus(volumes) : before[hold].minus(volumes) };
    if (after.offered.isEmpty && after.claimed.isEmpty) this.sharedVolumes.delete(agentId);
    else this.sharedVolumes.set(agentId, after);
    for (const each of ["offered", "claimed"] as const) {
      this.tally(each, withoutCopies(before)[each], -1);
      this.tally(each, withoutCopies(after)[each], 1);
    }
  }

  private tally(hold: Hold, resources: Resources, sign: Sign): void {
    resources.forEachQuantity((kind, amount) => {
      const row = this.rowOf(kind);
      const change = sign * amount;
      const commonChange = isCommon(kind) ? change : 0;
      if (hold === "offered") {
        row.offered += change;
        row.commonOffered += commonChange;
      } else {
        row.claimed += change;
        row.commonClaimed += commonChange;
      }
    });
  }

  private rowOf(kind: Kind): Row {
    let row = this.rows.get(kind.name);
    if (!row) {
      row = {
        scalar: isScalar(kind),
        offered: 0,
        claimed: 0,
        commonOffered: 0,
        commonClaimed: 0,
        reserved: 0,
      };
      this.rows.set(kind.name, row);
    }
    return row;
  }
}
