import type { FrameworkInfo } from "../../wire/generated/mesos.js";
import type { RemovalCause } from "../../wire/generated/registry.js";
import type { Framework } from "../frameworks/framework.js";
import type { FrameworkId } from "../ids.js";
import { DONE, type Outcome, refuse } from "../inputs.js";
import type { State } from "../state.js";

/** What is remembered of a removed framework, to refuse its scheduler and to recognise its work. */
export interface Tombstone {
  readonly kind: "tombstone";
  readonly id: FrameworkId;
  readonly info: FrameworkInfo;
  readonly cause: RemovalCause;
  readonly removedMs: number;
}

export function addTombstone(state: State, framework: Framework, cause: RemovalCause): void {
  // A cluster can see very many short frameworks, so their labels and the like are let go.
  const { id, name, user, principal, role, roles, capabilities, checkpoint } = framework.info;
  const info = { id, name, user, principal, role, roles, capabilities, checkpoint };
  const tombstone: Tombstone = { kind: "tombstone", id: framework.id, info, cause, removedMs: state.nowMs };
  state.tombstones.set(tombstone.id, tombstone);
  state.turn.store(tombstone);
}

export function removeTombstone(state: State, tombstone: Tombstone): void {
  state.tombstones.delete(tombstone.id);
  state.turn.erase(tombstone);
}

/** Lets a removed framework's id be used again, which a framework with a fixed id needs. */
export function dropTombstone(state: State, id: FrameworkId): Outcome {
  const tombstone = state.tombstones.get(id);
  if (!tombstone) {
    return state.frameworks.get(id)
      ? refuse("conflict", `Framework ${id} has no tombstone until its removal has finished`)
      : refuse("notFound", `Framework ${id} has no tombstone, so its id is free already`);
  }
  removeTombstone(state, tombstone);
  state.frameworks.completed.take((completed) => completed.id === id);
  state.turn.log("info", "Tombstone dropped", { framework: id });
  return DONE;
}
