import type { Agent, AgentState } from "../agents/agent.js";
import type { Allocation } from "../allocator/allocator.js";
import { type AgentFacts, factsOf } from "../events/agent-report.js";
import { claimsOf } from "../work/claims.js";
import type { Shown } from "./display.js";
import { FreezableList } from "./freezable-list.js";

/** An agent as it was, with all that was held on it. */
export interface ShownAgent {
  readonly facts: AgentFacts;
  readonly state: AgentState["name"];
  readonly work: Iterable<Shown>;
  readonly operationClaims: readonly Allocation[];
  readonly offered: readonly Allocation[];
  readonly display: AgentDisplay;
}

export interface PlaceOnAgent {
  indexOnAgent: number;
}

const NONE: readonly Allocation[] = [];

export class AgentDisplay {
  readonly work = new FreezableList<Shown & PlaceOnAgent>(moveOnAgent);
  isUnreachable = false;
  /** Its newest copy, and the place of that in the cluster's list. */
  shown: ShownAgent | undefined = undefined;
  indexInList = 0;
}

function moveOnAgent(place: PlaceOnAgent, index: number): void {
  place.indexOnAgent = index;
}

/** An immutable copy of every agent, in the order in which they first came. */
export class ShownAgents {
  private readonly list = new FreezableList<ShownAgent>(({ display }, index) => {
    display.indexInList = index;
  });
  private active = 0;

  get activeCount(): number {
    return this.active;
  }

  freeze(): Iterable<ShownAgent> {
    return this.list.freeze();
  }

  show(agent: Agent): void {
    const { display, operations, offers } = agent;
    const shown: ShownAgent = {
      facts: factsOf(agent),
      state: agent.state.name,
      work: display.work.freeze(),
      operationClaims: operations.size > 0 ? claimsOf([], operations.values()) : NONE,
      offered: offers.size > 0 ? Array.from(offers, ({ allocation }) => allocation) : NONE,
      display,
    };
    if (display.shown) this.list.replace(display.indexInList, shown);
    else display.indexInList = this.list.add(shown);
    this.exchange(display, shown);
  }

  hide({ display }: Agent): void {
    if (display.shown) this.list.remove(display.indexInList);
    this.exchange(display, undefined);
  }

  private exchange(display: AgentDisplay, shown: ShownAgent | undefined): void {
    if (display.shown?.facts.active) this.active--;
    if (shown?.facts.active) this.active++;
    display.shown = shown;
  }
}
