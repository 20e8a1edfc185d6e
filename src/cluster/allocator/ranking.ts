import type { Pool } from "./pool.js";
import { Usage } from "./usage.js";

export const DEFAULT_WEIGHT = 1;

/** A role or a framework that competes with its siblings for offers. */
export class Contender {
  readonly usage = new Usage();
  weight = DEFAULT_WEIGHT;
  offersMade = 0;
  /** The weighted dominant share, or under a random sorter its lot, as of the last time it was ranked. */
  share = 0;
  offersWhenDrawn = 0;

  constructor(readonly name: string) {}
}

/** The lowest share first; then, as in Mesos, the fewest offers so far; then the name. */
function compare(a: Contender, b: Contender): number {
  return a.share - b.share || a.offersMade - b.offersMade || (a.name < b.name ? -1 : 1);
}

/** Beyond this many moved members, sorting a nearly sorted list is cheaper than moving each one. */
const MOST_MOVED_ONE_BY_ONE = 8;

/** The siblings that want offers, in DRF order. The order is mended only when it is asked for. */
export class Ranking<Member extends Contender> {
  private readonly members = new Set<Member>();
  /** Members that joined or changed since `order` was right. */
  private readonly moved = new Set<Member>();
  private order: Member[] = [];
  private poolVersion = -1;
  /** The highest lot that has won an offer. */
  private lastWinningLot = 0;

  get isEmpty(): boolean {
    return this.members.size === 0;
  }

  setMember(member: Member, isMember: boolean): void {
    if (isMember === this.members.has(member)) return;
    if (isMember) {
      this.members.add(member);
      this.moved.add(member);
    } else {
      this.members.delete(member);
      this.moved.delete(member);
      this.takeOut(member);
    }
  }

  /** To be called when a member's usage, weight or count of offers changes. */
  changed(member: Member): void {
    if (this.members.has(member)) this.moved.add(member);
  }

  /**
   * The list stays as it is until the next call, so offers can be booked while walking it.
   * @param random Gives a random order in place of DRF's, in which the chance to be first follows the weight.
   */
  inOrder(pool: Pool, random?: () => number): readonly Member[] {
    const poolChanged = !random && pool.version !== this.poolVersion;
    if (!poolChanged && this.moved.size === 0) return this.order;

    for (const member of poolChanged ? this.members : this.moved) {
      member.share = random ? this.draw(member, random) : pool.dominantShareOf(member.usage) / member.weight;
    }
    if (poolChanged || this.moved.size > MOST_MOVED_ONE_BY_ONE) {
      this.order = [...this.order.filter((member) => !this.moved.has(member)), ...this.moved].sort(compare);
    } else {
      for (const member of this.moved) this.takeOut(member);
      for (const member of this.moved) this.putIn(member);
    }
    this.moved.clear();
    this.poolVersion = pool.version;
    return this.order;
  }

  /**
   * A lot is an exponential wait from the last winner's. Such a wait has no memory, so the others keep theirs, and the
   * order is still as good as a fresh shuffle of all.
   */
  private draw(member: Member, random: () => number): number {
    if (member.offersMade > member.offersWhenDrawn)
      this.lastWinningLot = Math.max(this.lastWinningLot, member.share);
    member.offersWhenDrawn = member.offersMade;
    return this.lastWinningLot - Math.log(1 - random()) / member.weight;
  }

  private takeOut(member: Member): void {
    const index = this.order.indexOf(member);
    if (index >= 0) this.order.splice(index, 1);
  }

  private putIn(member: Member): void {
    let low = 0;
    let high = this.order.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const other = this.order[middle];
      if (other && compare(other, member) < 0) low = middle + 1;
      else high = middle;
    }
    this.order.splice(low, 0, member);
  }
}
