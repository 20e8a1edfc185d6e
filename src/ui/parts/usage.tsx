/** The last hour of one resource: what was used, held and offered, stacked under its total. */
import { formatAmount, formatDuration } from "../../reports/format.js";
import type { Split, UsageSeries } from "../../reports/shapes.js";

const HOUR = 3600;

const LAYERS: readonly (readonly [part: string, top: (split: Split) => number])[] = [
  ["free", ({ total }) => total],
  ["offered", ({ used, held, offered }) => used + held + offered],
  ["held", ({ used, held }) => used + held],
  ["used", ({ used }) => used],
];

export function UsagePlot({ name, series: { now, points } }: { name: string; series: UsageSeries }) {
  const known = points.flatMap(({ at, resources }) =>
    resources[name] && at >= now - HOUR ? [{ at, split: resources[name] }] : [],
  );
  const [first] = known;
  if (!first) return null;
  // Until there is an hour of it, what there is fills the width.
  const span = Math.max(60, now - first.at);
  const most = Math.max(...known.map(({ split }) => split.total));
  const outline = (top: (split: Split) => number) => {
    const steps = known.map(
      ({ at, split }) => `H${(at - now + span).toFixed(1)} V${(100 - (100 * top(split)) / most).toFixed(1)}`,
    );
    return `M0 100 ${steps.join(" ")} H${span} V100 Z`;
  };
  const peak = formatAmount(name, Math.max(...known.map(({ split }) => split.used + split.held)));
  return (
    <div class="plot">
      <svg
        viewBox={`0 0 ${span} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${name} over the last ${formatDuration(span)}: at most ${peak} claimed`}
      >
        {LAYERS.map(([part, top]) => (
          <path key={part} class={part} d={outline(top)} />
        ))}
      </svg>
      <div class="quiet axis">
        <span>{formatDuration(span)} ago</span>
        <span>now</span>
      </div>
    </div>
  );
}
