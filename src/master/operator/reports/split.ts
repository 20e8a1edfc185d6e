import type { AgentBooks } from "../../../cluster/index.js";
import { getOrAdd } from "../../../collections/sets.js";
import { Tally } from "../../../collections/tally.js";
import type { Split, Splits } from "../../../reports/shapes.js";
import type { Resources } from "../../../resources/resources.js";
import { fromThousandths } from "../../../resources/scalars.js";
import type { Pacer } from "../output/pacer.js";
import { Usage } from "../view/usage.js";

type Part = Exclude<keyof Split, "used"> | "claimed";

/** Adds up how agents' scalar resources are divided. */
export async function splitOf(pacer: Pacer, agents: Iterable<AgentBooks>): Promise<Splits> {
  const byName = new Map<string, Tally<Part>>();
  const count = (part: Part, resources: Resources) =>
    resources.forEachQuantity(({ name, revocable, template }, thousandths) => {
      if (!revocable && template.type === "SCALAR")
        getOrAdd(byName, name, () => new Tally()).add(part, thousandths);
    });
  await pacer.each(agents, ({ books, isOffered, heldByRemovals }) => {
    if (!books) return undefined;
    count("total", books.total);
    count("claimed", books.claimed);
    count("offered", books.offered);
    count(isOffered && !books.overcommitted ? "free" : "unavailable", books.free);
    return heldByRemovals && Usage.of(pacer, heldByRemovals).then(({ total }) => count("held", total));
  });
  return Object.fromEntries(Array.from(byName, ([name, parts]) => [name, splitIn(parts)]));
}

function splitIn(parts: Tally<Part>): Split {
  const of = (part: Part) => fromThousandths(parts.of(part));
  const used = fromThousandths(parts.of("claimed") - parts.of("held"));
  const [total, held, offered, free] = [of("total"), of("held"), of("offered"), of("free")];
  return { total, used, held, offered, free, unavailable: of("unavailable") };
}
