import { formatCount } from "../../reports/format.js";
import type { Overview, UsageSeries } from "../../reports/shapes.js";
import {
  AWAITED_DETAIL,
  describeOverdue,
  OVERDUE_DETAIL,
  summarizeAwaited,
  summarizeHealth,
  summarizeHeld,
  summarizeRemovals,
} from "../../reports/words/overview.js";
import { useReport } from "../live.js";
import { HeldList } from "../parts/held.js";
import { Empty, Facts, Heading, Section } from "../parts/layout.js";
import { Loaded } from "../parts/loaded.js";
import { SplitCards } from "../parts/split.js";
import { Ago, Badge, FrameworkLink } from "../parts/values.js";
import { addressOf } from "../route.js";

const USAGE_PAUSE_MS = 10_000;

export function OverviewPage() {
  return (
    <>
      <Heading title="Overview" />
      <Loaded live={useReport<Overview>("overview")}>{(overview) => <Summary {...overview} />}</Loaded>
    </>
  );
}

function Summary(overview: Overview) {
  const { now, master, resources, agents, frameworks, tasks } = overview;
  const usage = useReport<UsageSeries>("usage", {}, USAGE_PAUSE_MS).data;
  const series = usage && { now, points: [...usage.points, { at: now, resources }] };
  const removals = summarizeRemovals(overview);
  const health = summarizeHealth(overview);
  const held = summarizeHeld(overview);
  const awaited = summarizeAwaited(overview);
  return (
    <>
      {removals && (
        <p class="notice held">
          <span>
            <strong>{removals}</strong> Resources are held until the agents confirm.
          </span>
          <a href={addressOf("removals")}>See what is being waited for</a>
        </p>
      )}
      {health && (
        <p class="notice held">
          <strong>{health}</strong>
          <a href={addressOf("tasks", { state: "UNHEALTHY" })}>See which</a>
        </p>
      )}
      {overview.overdue_offers.map((overdue) => (
        <p class="notice held" key={overdue.framework.id}>
          <span>
            <FrameworkLink framework={overdue.framework} /> {describeOverdue(overdue, now)} {OVERDUE_DETAIL}
          </span>
        </p>
      ))}
      {held && (
        <Section title="Held orders">
          <p>
            <strong>{held}</strong> Nothing is stopped until you decide.
          </p>
          <HeldList />
        </Section>
      )}
      {awaited && (
        <Section title="Awaited frameworks">
          <p>
            <strong>{awaited}</strong> {AWAITED_DETAIL}
          </p>
          <ul>
            {overview.awaited_frameworks.rows.map((framework) => (
              <li key={framework.id}>
                <FrameworkLink framework={framework} />
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Section title="Resources">
        {Object.keys(resources).length > 0 ? (
          <SplitCards splits={resources} series={series} />
        ) : (
          <Empty>
            No agent has registered. Start one with <code>holdfast agent --master={master.address}</code>, or
            point a stock agent there.
          </Empty>
        )}
      </Section>
      <Section title="Cluster">
        <div class="cards">
          <Counts title="Agents" page="agents" counts={agents} />
          <Counts title="Frameworks" page="frameworks" counts={frameworks} />
          <Counts title="Live tasks" page="tasks" counts={tasks} />
        </div>
      </Section>
      <Section title="Master">
        <Facts
          of={{
            Address: master.address,
            Version: master.version,
            Elected: <Ago time={master.elected_at} now={now} />,
            Id: <code>{master.id}</code>,
          }}
        />
      </Section>
    </>
  );
}

function Counts({ title, page, counts }: { title: string; page: string; counts: Record<string, number> }) {
  const entries = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return (
    <figure class="card resource" aria-label={title}>
      <figcaption>
        <a href={addressOf(page)}>
          <strong>{title}</strong>
        </a>
        <span>{formatCount(entries.reduce((sum, [, count]) => sum + count, 0))}</span>
      </figcaption>
      <dl>
        {entries.map(([state, count]) => (
          <div key={state}>
            <dt>
              <a href={addressOf(page, { state })}>
                <Badge state={state} />
              </a>
            </dt>
            <dd>{formatCount(count)}</dd>
          </div>
        ))}
      </dl>
    </figure>
  );
}
