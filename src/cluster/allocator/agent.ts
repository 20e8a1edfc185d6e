import { Resources } from "../../resources/resources.js";
import type { AgentId } from "../ids.js";
import { Ledger } from "./ledger.js";
import type { Account } from "./role.js";
import type { AgentSettings, Books } from "./types.js";
import { type Hold, withoutCopies } from "./usage.js";

/** The accounts that have declined some resources since those last set out from the head of the DRF order. */
export type Round = Set<Account>;

/** What one account holds on one agent. */
interface Holding {
  offered: Resources;
  readonly claimed: Ledger;
  /** The round that its offers belong to. */
  round: Round | undefined;
}

/** The books of one agent. */
export class Agent {
  offerable = false;
  counted = true;
  /** The round of the resources that have just come back from an offer. */
  round: Round | undefined;
  /** The last offer that each account left wholly unused, unless it has launched here since. */
  turnedDown: WeakMap<Account, { readonly resources: Resources; readonly revivals: number }> | undefined;
  /** Where the worklist has it: whether it is queued, and its index among the spare agents or -1. */
  queued = false;
  spareIndex = -1;

  private readonly holdings = new Map<Account, Holding>();
  private offered = Resources.EMPTY;
  private readonly claimed = new Ledger();
  private cachedBooks: Books | undefined;

  constructor(
    readonly id: AgentId,
    private current: AgentSettings,
  ) {}

  get settings(): AgentSettings {
    return this.current;
  }

  set settings(settings: AgentSettings) {
    this.current = settings;
    this.cachedBooks = undefined;
  }

  get books(): Books {
    this.cachedBooks ??= this.balance();
    return this.cachedBooks;
  }

  /** What could go into an offer: all that is free, and shared volumes whoever holds them. */
  get available(): Resources {
    const { free, total } = this.books;
    return free.nonShared().plus(total.shared());
  }

  offeredTo(account: Account): Resources {
    return this.holdings.get(account)?.offered ?? Resources.EMPTY;
  }

  /** Everything that is held here, in parts that add up to what was booked. */
  holds(): [Account, Hold, Resources][] {
    const parts: [Account, Hold, Resources][] = [];
    for (const [account, { offered, claimed }] of this.holdings) {
      parts.push([account, "offered", offered]);
      for (const layer of [claimed.sum, ...claimed.repeats]) parts.push([account, "claimed", layer]);
    }
    return parts.filter(([, , resources]) => !resources.isEmpty);
  }

  addOffer(account: Account, resources: Resources, round: Round | undefined): void {
    const holding = this.open(account);
    holding.offered = holding.offered.plus(resources);
    holding.round = furtherOf(holding.round, round);
    this.offered = this.offered.plus(resources);
    this.cachedBooks = undefined;
  }

  addClaim(account: Account, resources: Resources): void {
    this.turnedDown?.delete(account);
    this.open(account).claimed.add(resources);
    this.claimed.add(resources);
    this.cachedBooks = undefined;
  }

  /** Does nothing, and returns false, unless the account holds all of `resources` in that way. */
  remove(account: Account, hold: Hold, resources: Resources): boolean {
    const holding = this.holdings.get(account);
    if (!holding || !(hold === "offered" ? holding.offered : holding.claimed.sum).contains(resources))
      return false;

    if (hold === "offered") {
      holding.offered = holding.offered.minus(resources);
      this.offered = this.offered.minus(resources);
      this.round = furtherOf(this.round, holding.round);
      if (holding.offered.isEmpty) holding.round = undefined;
    } else {
      holding.claimed.remove(resources);
      this.claimed.remove(resources);
    }
    if (holding.offered.isEmpty && holding.claimed.sum.isEmpty) {
      this.holdings.delete(account);
      account.holdings--;
    }
    this.cachedBooks = undefined;
    return true;
  }

  private open(account: Account): Holding {
    let holding = this.holdings.get(account);
    if (!holding) {
      holding = { offered: Resources.EMPTY, claimed: new Ledger(), round: undefined };
      this.holdings.set(account, holding);
      account.holdings++;
    }
    return holding;
  }

  private balance(): Books {
    const { total } = this.current;
    const { offered, claimed } = withoutCopies({ offered: this.offered, claimed: this.claimed.sum });
    const unclaimed = total.minus(claimed);
    const fits = this.claimed.repeats.length === 0 && total.contains(claimed) && unclaimed.contains(offered);
    return { total, offered, claimed, free: unclaimed.minus(offered), overcommitted: !fits };
  }
}

/** Resources that meet go on together, in the round that has come further. */
function furtherOf(a: Round | undefined, b: Round | undefined): Round | undefined {
  return (a?.size ?? 0) >= (b?.size ?? 0) ? a : b;
}
