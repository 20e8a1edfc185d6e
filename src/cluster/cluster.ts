import { Sight } from "./access/sight.js";
import type { Effect, TurnResult, Write } from "./effects.js";
import { ACCEPTED, type Input, type OperatorCommand, type Outcome } from "./inputs.js";
import type { Agent } from "./model/records.js";
import type { State } from "./model/state.js";
import { writeOf } from "./model/stored.js";
import { Turn } from "./model/turn.js";
import { countEvents, countInput } from "./projections/counting.js";
import { OperatorEvents } from "./projections/events.js";
import { Snapshot } from "./projections/snapshot.js";
import type { Views } from "./projections/views.js";
import { standInPing } from "./protocol/agents/link.js";
import { takeInput } from "./protocol/input.js";
import { makeInverseOffers } from "./protocol/maintenance/inverse-offers.js";
import { makeOffers } from "./protocol/offers/offers.js";
import { refusalOfCommand } from "./protocol/operator/permissions.js";
import { followUpTurn } from "./protocol/turn-end.js";
import type { Recovery } from "./recovery.js";

/** Keeps one turn short when very many deadlines pass together. The rest fire in the next. */
const MAX_TIMERS_PER_TURN = 1000;

/**
 * The master's decisions, as a deterministic state machine: inputs and the time go in, and writes and
 * effects come out. Any number of `apply` calls, then `endTurn`, make a turn.
 */
export class Cluster {
  /** What is read must not leave the master before the current turn is durable. */
  readonly state: Readonly<State>;
  readonly views: Views;
  private readonly events: OperatorEvents;
  private pingedInLastTurn: Agent[] = [];

  /** @param recovery It has been finished. */
  constructor({ state, views }: Recovery) {
    this.state = state;
    this.views = views;
    this.events = new OperatorEvents(state);
  }

  apply(input: Input, nowMs: number): Outcome {
    const state = this.at(nowMs);
    if (input.type === "audience") {
      state.audience = input.isPresent ? this.events : undefined;
      return ACCEPTED;
    }
    const { dropped } = state.counters;
    const droppedBefore = dropped.total;
    const outcome = takeInput(state, input);
    countInput(state, input, outcome, dropped.total > droppedBefore);
    return outcome;
  }

  endTurn(nowMs: number): TurnResult {
    const state = this.at(nowMs);
    const { turn } = state;
    state.agentTimers.fireDue(nowMs, MAX_TIMERS_PER_TURN);
    state.timers.fireDue(nowMs, MAX_TIMERS_PER_TURN);
    followUpTurn(state);
    this.allocate();
    makeInverseOffers(state, turn.agentsToCheck);
    this.views.catchUp(state);
    countEvents(state, turn.effects);

    this.pingedInLastTurn = turn.pinged;
    state.turn = new Turn(turn.number + 1, state);
    const writes: Write[] = [];
    for (const [record, exists] of turn.changed) writes.push(writeOf(record, exists));
    return { writes, effects: turn.effects };
  }

  /**
   * For while the last turn's commit drags on. Fires the agents' deadlines into the current turn, and returns a
   * stand-in for each ping that is held up. Those tell of no write, so they may leave at once.
   */
  keepPinging(nowMs: number): Effect[] {
    const state = this.at(nowMs);
    state.agentTimers.fireDue(nowMs, MAX_TIMERS_PER_TURN);
    return [...this.pingedInLastTurn.splice(0), ...state.turn.pinged.splice(0)]
      .filter((agent) => state.agents.ownsPid(agent))
      .map((agent) => standInPing(state, agent));
  }

  /** When the next turn is due if no input comes. */
  nextWakeMs(): number {
    const { timers, agentTimers, allocator, backlog, busyLanes, history, nowMs } = this.state;
    if (backlog.size + busyLanes.size + history.expired.length > 0) return nowMs;
    return Math.min(
      timers.nextDueMs ?? Infinity,
      agentTimers.nextDueMs ?? Infinity,
      allocator.nextWakeMs() ?? Infinity,
    );
  }

  /** The cluster as one principal may see it now. It must be used before the next input, though its views last. */
  snapshot(sight: Sight): Snapshot {
    this.views.catchUp(this.state);
    return new Snapshot(this.state, this.views, sight, this.events.lastSequence);
  }

  /** Whether the ACLs let the command's principal give it. */
  permits(command: OperatorCommand): boolean {
    return !refusalOfCommand(this.state, command, new Sight(this.state.config.acls, command.principal));
  }

  /** A step of its own, so that whoever has a clock can time it. */
  protected allocate(): void {
    makeOffers(this.state);
  }

  private at(nowMs: number): State {
    const state: State = this.state;
    state.nowMs = nowMs;
    return state;
  }
}
