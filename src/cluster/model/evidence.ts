/**
 * The only grounds on which a claim ends. A closed socket, a pong or a timer alone is none of them, and
 * nor is having asked an agent to stop something.
 */
export type Evidence =
  /** A terminal status, which includes an agent's answer that it does not have a task, or an executor's exit. */
  | "agent reported the end"
  /** For executors and operations only. A task that an inventory leaves out is asked about instead. */
  | "absent from the inventory"
  | "shutdown confirmed"
  | "launch never left"
  | "agent written off";

/** How a removal learnt that its framework has nothing left on an agent. These words, and those above, are stored. */
export type Confirmation =
  | "acknowledgement"
  | "GET_FRAMEWORKS"
  | "inventory"
  /** Each claim ended on evidence of its own. */
  | "each claim"
  /** It did not: the agent was written off. */
  | "ORPHANED"
  | "LEFT"
  | "GONE";

export function isWriteOff(confirmation: string): boolean {
  return confirmation === "ORPHANED" || confirmation === "LEFT" || confirmation === "GONE";
}
