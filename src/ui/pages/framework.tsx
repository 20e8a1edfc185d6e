import { formatAmounts, formatCount, formatDuration, plural } from "../../reports/format.js";
import type { FrameworkRow, OfferExplanation, Page, Removal, ReservationRow } from "../../reports/shapes.js";
import { allTasks } from "../../reports/words/agents.js";
import { explainCause, fits, summarizeFit } from "../../reports/words/offers.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { explainDeadline, explainRemoval, explainUnconfirmed } from "../../reports/words/removals.js";
import { usersOf } from "../../reports/words/roles.js";
import { call, postForm } from "../api.js";
import { useReport } from "../live.js";
import { Action } from "../parts/action.js";
import { AwaitedList } from "../parts/awaited.js";
import { Empty, Facts, Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { Loaded, LoadedOne } from "../parts/loaded.js";
import { asName, asNumber, asProse, Table } from "../parts/table.js";
import { AGENT_COLUMN, AgentLinks, Ago, Badge, OutsideLink, Time } from "../parts/values.js";
import { addressOf, adjust, useRoute } from "../route.js";
import { useMayFor } from "../viewer.js";
import { Timeline } from "./history.js";
import { TaskList } from "./tasks.js";

export function FrameworkPage({ id = "" }: { id?: string }) {
  return (
    <LoadedOne live={useReport<Page<FrameworkRow>>("frameworks", { id })} noun="framework">
      {(framework, now) => (
        <>
          <Heading
            kind="Framework"
            title={framework.name.trim() || id}
            badges={<Badge state={framework.state} />}
          >
            <FrameworkActions {...framework} />
          </Heading>
          {framework.removal && <RemovalNotice removal={framework.removal} now={now} />}
          {framework.removal_due_at !== undefined && (
            <p class="notice held">{explainDeadline(framework, now)}</p>
          )}
          {framework.unapplied && <UnappliedNotice {...framework.unapplied} />}
          <Facts
            of={{
              User: framework.user,
              Principal: framework.principal,
              Roles: framework.roles.join(", "),
              Holding: formatAmounts(framework.resources),
              Host: framework.hostname,
              "Its own page": framework.webui_url && <OutsideLink url={framework.webui_url} />,
              Subscribed: framework.registered_at && <Ago time={framework.registered_at} now={now} />,
              "Failover timeout":
                framework.failover_timeout !== undefined && formatDuration(framework.failover_timeout),
              Capabilities: framework.capabilities.join(", "),
              Id: <code>{id}</code>,
            }}
          />
          {framework.state === "REMOVING" && (
            <Section title="Waiting for">
              <AwaitedList frameworkId={id} />
            </Section>
          )}
          {framework.removal ? <Reservations id={id} /> : <Offers id={id} />}
          <Section title="Tasks">
            <TaskList framework={id} />
          </Section>
          <Section title="History">
            <Timeline framework_id={id} />
          </Section>
        </>
      )}
    </LoadedOne>
  );
}

function FrameworkActions(framework: FrameworkRow) {
  const { id, name, state, removal } = framework;
  const may = useMayFor(id);
  if (!removal && may.includes("teardown")) {
    return (
      <Action
        label="Tear down"
        question={`Tear down ${name}, which has ${allTasks(framework)}?`}
        success={`Tearing down ${name}.`}
        warning={WARNINGS.teardown}
        run={() => call({ type: "TEARDOWN", teardown: { framework_id: { value: id } } })}
      />
    );
  }
  if (state !== "REMOVED" || !removal?.has_tombstone || !may.includes("drop_tombstone")) return null;
  return (
    <Action
      label="Drop tombstone"
      question={`Drop the tombstone of ${name}?`}
      success={`The id of ${name} can be used again.`}
      warning={WARNINGS.dropTombstone}
      run={() => postForm("holdfast/tombstones/drop", { frameworkId: id })}
    />
  );
}

function RemovalNotice({ removal, now }: { removal: Removal; now: number }) {
  const { began_at, finished_at } = removal;
  return (
    <p class={finished_at === undefined ? "notice held" : "notice"}>
      <span>
        <strong>{explainRemoval(removal)},</strong> {formatDuration(now - began_at)} ago (
        <Time at={began_at} />
        ). {finished_at !== undefined && `The removal took ${formatDuration(finished_at - began_at)}.`}{" "}
        <strong class="bad">{explainUnconfirmed(removal)}</strong>
      </span>
    </p>
  );
}

function UnappliedNotice(asked: NonNullable<FrameworkRow["unapplied"]>) {
  const changes = Object.entries(asked).map(([name, value]) => `${name}: ${value}`);
  return (
    <p class="notice held">
      <span>
        <strong>It subscribed with {changes.join(" and ")}, which is not applied.</strong> Its user and
        checkpoint change only when it returns after a master restart, and has no tasks or executors.
      </span>
    </p>
  );
}

function Offers({ id }: { id: string }) {
  const { needs } = useRoute().fields;
  const ask = (event: SubmitEvent) => {
    event.preventDefault();
    adjust({ needs: String(new FormData(event.target as HTMLFormElement).get("needs")).trim() || undefined });
  };
  return (
    <Section title="Why it is or is not getting offers">
      <form class="controls" onSubmit={ask}>
        <input
          key={needs}
          name="needs"
          defaultValue={needs}
          aria-label="Needs"
          placeholder="What a task needs, such as cpus:4;mem:8192"
        />
        <button type="submit">Would it fit?</button>
      </form>
      <Loaded live={useReport<OfferExplanation>("why", { framework_id: id, needs })}>
        {(explanation) => <Causes {...explanation} />}
      </Loaded>
    </Section>
  );
}

function Causes({ now, needs, roles, omitted_roles, held_by_removals }: OfferExplanation) {
  const rows = roles.flatMap(({ role, causes }) =>
    causes.map((cause) => ({ role, cause, ...explainCause(cause, now) })),
  );
  if (rows.length === 0)
    return (
      <Empty>
        {roles.length === 0
          ? "It has no roles, so nothing can be offered to it."
          : "The cluster has no agents."}
      </Empty>
    );
  const held = formatAmounts(held_by_removals);
  return (
    <>
      {needs &&
        roles.map(({ role, causes }) => (
          <p key={role} class={causes.some(fits) ? "notice good" : "notice held"}>
            {roles.length > 1 && `In ${role}: `}
            {summarizeFit(needs, causes)}
          </p>
        ))}
      <Table<(typeof rows)[number]>
        label="causes"
        rows={rows}
        keyOf={({ role, cause }) => `${role} ${cause.reason} ${cause.resource}`}
        columns={{
          Role: asName(({ role }) => role),
          Agents: asNumber(({ cause }) => formatCount(cause.agent_count)),
          Cause: asProse(({ title, detail }) => (
            <>
              <strong>{title}</strong>
              <div class="quiet">{detail}</div>
            </>
          )),
          "Such as": asProse(({ cause }) => <AgentLinks agents={cause.agents} />),
        }}
      />
      {held && (
        <p class="quiet">
          <a href={addressOf("removals")}>Removals</a> hold {held} in the cluster.
        </p>
      )}
      {omitted_roles.length > 0 && (
        <p class="quiet">
          It has {plural(omitted_roles.length, "more role")}. Ask about one with{" "}
          <code>holdfast why --role</code>.
        </p>
      )}
    </>
  );
}

function Reservations({ id }: { id: string }) {
  return (
    <Section title="Reservations and volumes in its roles">
      <ReportList<ReservationRow>
        report="reservations"
        noun="reservations"
        place="reservations"
        scope={{ framework_id: id }}
        empty="Nothing is reserved in its roles."
        columns={() => ({
          Agent: AGENT_COLUMN,
          Role: asName(({ role }) => role),
          Kind: ({ dynamic }) => (dynamic ? "dynamic" : "static"),
          Principal: asName(({ principal }) => principal),
          Volume: asName(({ volume_id }) => volume_id),
          Resources: ({ resources }) => formatAmounts(resources),
          "In use by": asProse(usersOf),
        })}
      />
    </Section>
  );
}
