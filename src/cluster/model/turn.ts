import type { Effect, LogFields } from "../effects.js";
import type { AgentId, FrameworkId } from "../ids.js";
import type { Agent, Framework, Storable, Tenancy, Tombstone } from "./records.js";
import type { AgentTable, FrameworkTable } from "./tables.js";

/** Where the log finds the names that go with ids. */
interface Names {
  readonly agents: AgentTable;
  readonly frameworks: FrameworkTable;
  readonly tombstones: ReadonlyMap<FrameworkId, Tombstone>;
}

/** A write costs about this many times as much as an effect. */
const LOAD_PER_WRITE = 4;

/** Opening a connection costs about this many times as much as an effect. */
const LOAD_PER_LINK = 16;

/** What the inputs of one turn have caused so far. */
export class Turn {
  readonly effects: Effect[] = [];
  /** Whether each changed record still exists. */
  readonly changed: ReadonlyMap<Storable, boolean> = new Map();
  /** These three are looked at when the turn ends, so that its latest intent is the one acted on. */
  readonly tenanciesToCheck = new Set<Tenancy>();
  readonly removalsToCheck = new Set<Framework>();
  /** Those whose drain may have moved on, or that may be due inverse offers. */
  readonly agentsToCheck = new Set<Agent>();
  readonly agentsWithChangedOffers = new Set<Agent>();
  /** Those whose regular ping is among the effects, and has had no stand-in. */
  readonly pinged: Agent[] = [];
  /** Whether it has done a job that might have gone to the backlog. */
  hasBegunSlice = false;
  /** Counted only where many are opened together. */
  openedLinks = 0;
  /** Work that shows in no write or effect, in units of `load`. */
  effort = 0;

  /** Set while an operator's command is being carried out. */
  principal: string | undefined;
  /** Nearly all of these are left out when there are many, so they add no load. */
  private taskLines = 0;

  constructor(
    readonly number: number,
    private readonly names: Names,
  ) {}

  /** A rough measure of what it costs to end, commit and release. */
  get load(): number {
    const checks = this.tenanciesToCheck.size + this.agentsToCheck.size + this.agentsWithChangedOffers.size;
    return (
      this.effects.length -
      this.taskLines +
      LOAD_PER_WRITE * this.changed.size +
      LOAD_PER_LINK * this.openedLinks +
      checks +
      this.effort
    );
  }

  emit(effect: Effect): void {
    this.effects.push(effect);
  }

  /** Adds the name of `framework`, the hostname of `agent`, and the principal who caused the line. */
  log(level: "debug" | "info" | "warn" | "error", message: string, fields: LogFields = {}): void {
    const { agents, frameworks, tombstones } = this.names;
    const id = fields.framework as FrameworkId;
    const named = {
      ...fields,
      name: fields.name ?? (frameworks.get(id) ?? tombstones.get(id))?.info.name,
      hostname: fields.hostname ?? agents.get(fields.agent as AgentId)?.profile.info.hostname,
      principal: fields.principal ?? this.principal,
    };
    this.emit({ type: "log", level, message, fields: named });
  }

  /** For the lines that every task has. The caller gives all of the fields. */
  logTask(message: string, fields: LogFields): void {
    this.taskLines++;
    this.emit({ type: "log", level: "info", message, fields });
  }
}
