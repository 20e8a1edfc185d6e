import type { State } from "../../src/cluster/model/state.js";
import { durableFacts } from "../../src/cluster/testing/invariants.js";
import { Violation } from "../stage.js";

export function checkRecovery(committed: readonly string[], recovered: State): void {
  const facts = durableFacts(recovered);
  const lost = committed.filter((fact) => !facts.includes(fact));
  const found = facts.filter((fact) => !committed.includes(fact));
  if (lost.length > 0 || found.length > 0)
    throw new Violation(
      "lost by a restart",
      `committed [${lost.join(" | ")}], recovered [${found.join(" | ")}]`,
    );
}
