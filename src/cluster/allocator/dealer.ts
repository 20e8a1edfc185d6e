import type { Resources } from "../../resources/resources.js";
import type { Agent, Round } from "./agent.js";
import type { Checks } from "./checks.js";
import { type Quotas, scopeOf } from "./quotas.js";
import type { Reminders } from "./reminders.js";
import type { Account, Role } from "./role.js";
import type { RoleTree } from "./role-tree.js";
import type { Allocation } from "./types.js";
import { isCommon } from "./usage.js";
import type { Worklist } from "./worklist.js";

/** Booking and sending an offer costs about as much as this many checks. */
const CHECKS_PER_OFFER = 10;

/** Turns agents' available resources into offers, for the length of one call to `allocate`. */
export class Dealer {
  /** How many times a role or a framework has been tried on an agent, or the like in work. */
  checksMade = 0;
  private readonly offers = new Map<Agent, Map<Account, Resources>>();
  private offersBooked = 0;
  private offersHeldBack = 0;

  constructor(
    private readonly tree: RoleTree,
    private readonly quotas: Quotas,
    private readonly checks: Checks,
    private readonly worklist: Worklist,
    private readonly reminders: Reminders,
  ) {}

  /**
   * Offers all of the agent that anyone may have, and says whether there was any.
   *
   * Declined resources go on down the DRF order before they start again from its head. Otherwise idle
   * frameworks, whose shares stay lowest, could pass them among themselves for ever as their filters expire.
   */
  examine(agent: Agent): boolean {
    const [bookedBefore, heldBackBefore] = [this.offersBooked, this.offersHeldBack];
    const { round } = agent;
    if (round) this.deal(agent, round);
    // A round that has to wait goes on from where it is.
    if (this.offersHeldBack === heldBackBefore) agent.round = undefined;
    this.deal(agent, undefined);
    this.worklist.spare.setMember(agent, this.hasSpare(agent));
    return this.offersBooked > bookedBefore;
  }

  allocations(): Allocation[] {
    const allocations: Allocation[] = [];
    for (const [agent, offers] of this.offers) {
      for (const [{ frameworkId, role }, resources] of offers) {
        allocations.push({ agentId: agent.id, frameworkId, role: role.name, resources });
      }
    }
    return allocations;
  }

  private hasSpare(agent: Agent): boolean {
    return !this.checks.agentObstacle(agent) && this.checks.mayBeEnough(agent.available);
  }

  /** Roles that are short of their guarantees choose first; then everyone does. */
  private deal(agent: Agent, round: Round | undefined): void {
    const serve = (role: Role) => !this.serve(agent, role, round) || this.hasSpare(agent);
    if (this.quotas.anyUnmet && this.hasSpare(agent)) {
      this.tree.visitInOrder((top) => this.quotas.helpsGuarantee(top, agent.available), serve);
    }
    if (!this.hasSpare(agent)) return;
    const { available } = agent;
    const limitsDecide = this.checks.ownMinimums.size === 0 && available.filterKinds(isCommon) === available;
    this.tree.visitInOrder((top) => !(limitsDecide && top.children === 0 && this.quotas.isSpent(top)), serve);
  }

  /** Goes through the role's frameworks that have not had their turn in `round`. Says whether any got an offer. */
  private serve(agent: Agent, role: Role, round: Round | undefined): boolean {
    const noteCut = (name: string, room: number) =>
      this.worklist.quotaWaits.heldBack(scopeOf(role), name, room);
    this.checksMade++;
    let portion = this.checks.portionFor(agent, role, noteCut);
    if (!this.checks.mayBeEnough(portion)) return false;

    let served = false;
    for (const account of this.tree.accountsInOrder(role)) {
      this.checksMade++;
      if (!account.subscriber || round?.has(account)) continue;
      // Asked first of the whole portion, which spares an idle cluster all the other checks.
      if (this.mustWait(agent, account, portion)) continue;
      const verdict = this.checks.judge(agent, account, account.subscriber, portion);
      if (verdict.reason !== undefined || this.mustWait(agent, account, verdict.offer)) continue;
      this.reminders.offered(agent, account, verdict.offer);
      this.book(agent, account, verdict.offer, round);
      served = true;
      portion = this.checks.portionFor(agent, role, noteCut);
      if (!this.checks.mayBeEnough(portion)) break;
    }
    return served;
  }

  private mustWait(agent: Agent, account: Account, offer: Resources): boolean {
    const isHeldBack = this.reminders.holdsBack(agent, account, offer);
    if (isHeldBack) this.offersHeldBack++;
    return isHeldBack;
  }

  private book(agent: Agent, account: Account, offer: Resources, round: Round | undefined): void {
    const offers = this.offers.get(agent) ?? new Map<Account, Resources>();
    const earlier = offers.get(account);
    // Two helpings make one offer, which lists a shared volume once.
    const added = earlier ? offer.minus(earlier.shared()) : offer;
    this.offers.set(agent, offers.set(account, earlier?.plus(added) ?? added));
    agent.addOffer(account, added, round);
    this.tree.chargeOffer(account, agent.id, added);
    this.offersBooked++;
    this.checksMade += CHECKS_PER_OFFER;
  }
}
