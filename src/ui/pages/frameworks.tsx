import { formatAmounts, formatCount } from "../../reports/format.js";
import { FRAMEWORK_STATES, type FrameworkRow } from "../../reports/shapes.js";
import { Heading } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { Ago, Badge, FrameworkLink } from "../parts/values.js";

export function FrameworksPage() {
  return (
    <>
      <Heading title="Frameworks" />
      <ReportList<FrameworkRow>
        report="frameworks"
        noun="frameworks"
        states={FRAMEWORK_STATES}
        keyOf={({ id }) => id}
        empty={
          <>
            No framework has subscribed. Try <code>holdfast run -- sleep 60</code>.
          </>
        }
        columns={(now) => [
          { heading: "Name", kind: "name", cell: (framework) => <FrameworkLink framework={framework} /> },
          { heading: "State", cell: ({ state }) => <Badge state={state} /> },
          { heading: "Roles", kind: "name", cell: ({ roles }) => roles.join(", ") },
          { heading: "User", kind: "name", cell: ({ user }) => user },
          { heading: "Tasks", kind: "number", cell: ({ live_tasks }) => formatCount(live_tasks) },
          { heading: "Offers", kind: "number", cell: ({ offers }) => formatCount(offers) },
          { heading: "Holding", cell: ({ resources }) => formatAmounts(resources) },
          { heading: "Subscribed", cell: ({ registered_at }) => <Ago time={registered_at} now={now} /> },
        ]}
      />
    </>
  );
}
