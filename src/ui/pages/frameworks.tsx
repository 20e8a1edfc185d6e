import { formatAmounts, formatCount, formatDuration } from "../../reports/format.js";
import { FRAMEWORK_STATES, type FrameworkRow } from "../../reports/shapes.js";
import { Heading } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { asName, asNumber } from "../parts/table.js";
import { Ago, Badge, FrameworkLink } from "../parts/values.js";
import { addressOf } from "../route.js";
import { UnlessHidden } from "../viewer.js";

export function FrameworksPage({ role }: { role?: string }) {
  return (
    <>
      <Heading title="Frameworks" />
      {role !== undefined && (
        <p class="lead">
          Only those with the role {role}. <a href={addressOf("frameworks")}>Show all</a>
        </p>
      )}
      <ReportList<FrameworkRow>
        scope={{ role }}
        report="frameworks"
        noun="frameworks"
        states={FRAMEWORK_STATES}
        keyOf={({ id }) => id}
        empty={
          <UnlessHidden list="frameworks">
            No framework has subscribed. Try <code>holdfast run -- sleep 60</code>.
          </UnlessHidden>
        }
        columns={(now) => ({
          Name: asName((framework) => <FrameworkLink framework={framework} />),
          State: ({ state, removal_due_at: due }) => (
            <span>
              <Badge state={state} />{" "}
              {due !== undefined && <span class="quiet">removed in {formatDuration(due - now)}</span>}
            </span>
          ),
          Roles: asName(({ roles }) => roles.join(", ")),
          User: asName(({ user }) => user),
          Tasks: asNumber(({ live_tasks }) => formatCount(live_tasks)),
          Offers: asNumber(({ offers }) => formatCount(offers)),
          Holding: ({ resources }) => formatAmounts(resources),
          Subscribed: ({ registered_at }) => <Ago time={registered_at} now={now} />,
        })}
      />
    </>
  );
}
