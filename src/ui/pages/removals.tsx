import { formatDuration } from "../../reports/format.js";
import type { FrameworkRow } from "../../reports/shapes.js";
import { explainRemoval, explainUnconfirmed } from "../../reports/words/removals.js";
import { AwaitedList } from "../parts/awaited.js";
import { Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { asName, asNumber, asProse } from "../parts/table.js";
import { Ago, FrameworkLink } from "../parts/values.js";
import { UnlessHidden } from "../viewer.js";

export function RemovalsPage() {
  return (
    <>
      <Heading title="Removals" />
      <p class="lead">
        A framework that is torn down keeps its resources on each agent until that agent confirms that its
        work has stopped.
      </p>
      <Section title="Under way">
        <AwaitedList />
      </Section>
      <Section title="Finished">
        <ReportList<FrameworkRow>
          report="frameworks"
          noun="finished removals"
          scope={{ state: "REMOVED" }}
          keyOf={({ id }) => id}
          empty={<UnlessHidden list="frameworks">None yet.</UnlessHidden>}
          columns={(now) => ({
            Framework: asName((framework) => <FrameworkLink framework={framework} />),
            Why: asProse(
              ({ removal }) =>
                removal && (
                  <div>
                    {explainRemoval(removal)}
                    <div class="bad">{explainUnconfirmed(removal)}</div>
                  </div>
                ),
            ),
            Finished: ({ removal }) => <Ago time={removal?.finished_at} now={now} />,
            Took: asNumber(
              ({ removal }) => removal && formatDuration((removal.finished_at ?? now) - removal.began_at),
            ),
          })}
        />
      </Section>
    </>
  );
}
