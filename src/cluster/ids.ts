import type { MachineID } from "../wire/generated/mesos.js";

declare const brand: unique symbol;
type Branded<Name extends string> = string & { readonly [brand]: Name };

export type AgentId = Branded<"agent">;
export type FrameworkId = Branded<"framework">;
export type TaskId = Branded<"task">;
export type ExecutorId = Branded<"executor">;
export type OfferId = Branded<"offer">;

interface WireId {
  readonly value: string;
}

export const agentIdOf = (id: WireId): AgentId => id.value as AgentId;
export const frameworkIdOf = (id: WireId): FrameworkId => id.value as FrameworkId;
export const taskIdOf = (id: WireId): TaskId => id.value as TaskId;
export const executorIdOf = (id: WireId): ExecutorId => id.value as ExecutorId;
export const offerIdOf = (id: WireId): OfferId => id.value as OfferId;

/** As in Mesos, both parts must match, and the hostname's case does not matter. */
export function machineKey({ hostname = "", ip = "" }: MachineID): string {
  return `${ip}/${hostname.toLowerCase()}`;
}
