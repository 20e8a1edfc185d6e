import { Tally } from "../../../cluster/monitoring/tally.js";
import type { Split, Splits } from "../../../reports/shapes.js";
import type { Resources } from "../../../resources/resources.js";
import { fromThousandths } from "../../../resources/scalars.js";
import type { Pacer } from "../output/pacer.js";
import { filtered } from "../output/pieces.js";
import { claimsIn } from "../view/holdings.js";
import { Usage } from "../view/usage.js";
import type { SurveyedAgent } from "./survey.js";

type Part = Exclude<keyof Split, "used"> | "claimed";

/** Adds up how agents' scalar resources are divided. */
class SplitSum {
  private readonly byName = new Map<string, Tally<Part>>();

  constructor(private readonly pacer: Pacer) {}

  add({ books, isOffered, work, leaving, leavingDisks }: SurveyedAgent): Promise<void> | undefined {
    if (!books) return undefined;
    this.count("total", books.total);
    this.count("claimed", books.claimed);
    this.count("offered", books.offered);
    this.count(isOffered && !books.overcommitted ? "free" : "unavailable", books.free);
    for (const { resources } of leavingDisks) this.count("held", resources);
    if (leaving.length === 0) return undefined;
    const held = filtered(work, (shown) => leaving.includes(shown.work.tenancy.framework));
    return Usage.of(this.pacer, claimsIn(held, [])).then(({ total }) => this.count("held", total));
  }

  result(): Splits {
    return Object.fromEntries(
      Array.from(this.byName, ([name, parts]): [string, Split] => {
        const of = (part: Part) => fromThousandths(parts.of(part));
        const used = fromThousandths(parts.of("claimed") - parts.of("held"));
        const [total, held, offered, free] = [of("total"), of("held"), of("offered"), of("free")];
        return [name, { total, used, held, offered, free, unavailable: of("unavailable") }];
      }),
    );
  }

  private count(part: Part, resources: Resources): void {
    resources.forEachQuantity(({ name, revocable, template }, thousandths) => {
      if (revocable || template.type !== "SCALAR") return;
      const parts = this.byName.get(name) ?? new Tally<Part>();
      this.byName.set(name, parts);
      parts.add(part, thousandths);
    });
  }
}

export async function splitOf(pacer: Pacer, agents: Iterable<SurveyedAgent>): Promise<Splits> {
  const sum = new SplitSum(pacer);
  await pacer.each(agents, (agent) => sum.add(agent));
  return sum.result();
}
