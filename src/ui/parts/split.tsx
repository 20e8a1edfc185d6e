/** Resources drawn as bars, divided by who has them. */
import { formatAmount, formatShare, inUsualOrder } from "../../reports/format.js";
import type { Split, Splits, UsageSeries } from "../../reports/shapes.js";
import { UsagePlot } from "./usage.js";

const PARTS = [
  ["used", "Used"],
  ["held", "Held by removals"],
  ["offered", "Offered"],
  ["free", "Free"],
  ["unavailable", "Unavailable"],
] as const;

export function Bar({ name, split }: { name: string; split: Split }) {
  const parts = PARTS.filter(([part]) => split[part] > 0);
  const label = parts.map(([part, title]) => `${title} ${formatAmount(name, split[part])}`).join(", ");
  return (
    <div class="split" role="img" aria-label={label} title={label}>
      {parts.map(([part]) => (
        <span key={part} class={part} style={{ flexGrow: (1000 * split[part]) / split.total }} />
      ))}
    </div>
  );
}

export function SmallSplit({ name, splits }: { name: string; splits: Splits }) {
  const split = splits[name];
  if (!split) return null;
  const [claimed, total] = formatShare(name, split.used + split.held, split.total);
  return (
    <>
      {claimed} <span class="quiet">of {total}</span>
      <Bar name={name} split={split} />
    </>
  );
}

export function SplitCards({ splits, series }: { splits: Splits; series?: UsageSeries }) {
  return (
    <div class="cards">
      {inUsualOrder(splits).map(([name, split]) => (
        <figure key={name} class="card resource" aria-label={name}>
          <figcaption>
            <strong>{name}</strong> <span>{formatAmount(name, split.total)}</span>
          </figcaption>
          <Bar name={name} split={split} />
          <dl>
            {PARTS.filter(([part]) => part !== "unavailable" || split[part] > 0).map(([part, title]) => (
              <div key={part} class={split[part] === 0 ? "quiet" : undefined}>
                <dt>
                  <span class={`swatch ${part}`} />
                  {title}
                </dt>
                <dd>{formatShare(name, split[part], split.total)[0]}</dd>
              </div>
            ))}
          </dl>
          {series && <UsagePlot name={name} series={series} />}
        </figure>
      ))}
    </div>
  );
}
