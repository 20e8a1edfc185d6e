import { formatAmounts, formatCount, formatDuration, formatTime, plural } from "../../reports/format.js";
import type {
  FrameworkRow,
  OfferCause,
  OfferExplanation,
  Page,
  Removal,
  ReservationRow,
} from "../../reports/shapes.js";
import { explainCause, explainRemoval, WARNINGS } from "../../reports/words.js";
import { call, postForm } from "../api.js";
import { useReport } from "../live.js";
import { Action } from "../parts/action.js";
import { AwaitedList } from "../parts/awaited.js";
import { Empty, Facts, Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { Loaded, LoadedOne } from "../parts/loaded.js";
import { Table } from "../parts/table.js";
import { AgentLink, Ago, Badge, OutsideLink } from "../parts/values.js";
import { addressOf } from "../route.js";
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
              "Failover timeout": formatDuration(framework.failover_timeout ?? 0),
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
        </>
      )}
    </LoadedOne>
  );
}

function FrameworkActions({ id, name, state, removal, live_tasks }: FrameworkRow) {
  if (!removal) {
    return (
      <Action
        label="Tear down"
        question={`Tear down ${name}, which has ${plural(live_tasks, "task")}?`}
        warning={WARNINGS.teardown}
        run={() => call({ type: "TEARDOWN", teardown: { framework_id: { value: id } } })}
      />
    );
  }
  if (state !== "REMOVED" || !removal.has_tombstone) return null;
  return (
    <Action
      label="Drop tombstone"
      question={`Drop the tombstone of ${name}?`}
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
        {formatTime(began_at)}).{" "}
        {finished_at !== undefined && `The removal took ${formatDuration(finished_at - began_at)}.`}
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
  return (
    <Section title="Why it is or is not getting offers">
      <Loaded live={useReport<OfferExplanation>("why", { framework_id: id })}>
        {(explanation) => <Causes {...explanation} />}
      </Loaded>
    </Section>
  );
}

function Causes({ now, roles, omitted_roles, held_by_removals }: OfferExplanation) {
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
      <Table
        label="causes"
        rows={rows}
        keyOf={({ role, cause }) => `${role} ${cause.reason}`}
        columns={[
          { heading: "Role", kind: "name", cell: ({ role }) => role },
          { heading: "Agents", kind: "number", cell: ({ cause }) => formatCount(cause.agent_count) },
          {
            heading: "Cause",
            kind: "prose",
            cell: ({ title, detail }) => (
              <>
                <strong>{title}</strong>
                <div class="quiet">{detail}</div>
              </>
            ),
          },
          { heading: "Such as", kind: "prose", cell: ({ cause }) => <Examples {...cause} /> },
        ]}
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

function Examples({ agents }: OfferCause) {
  return (
    <span class="examples">
      {agents.map((agent) => (
        <AgentLink key={agent.id} agent={agent} />
      ))}
    </span>
  );
}

function Reservations({ id }: { id: string }) {
  return (
    <Section title="Reservations and volumes left in its roles">
      <ReportList<ReservationRow>
        report="reservations"
        noun="reservations"
        place="reservations"
        scope={{ framework_id: id }}
        empty="Nothing is reserved in its roles."
        columns={() => [
          { heading: "Agent", kind: "name", cell: ({ agent }) => <AgentLink agent={agent} /> },
          { heading: "Role", kind: "name", cell: ({ role }) => role },
          { heading: "Kind", cell: ({ dynamic }) => (dynamic ? "dynamic" : "static") },
          { heading: "Principal", kind: "name", cell: ({ principal }) => principal },
          { heading: "Volume", kind: "name", cell: ({ volume_id }) => volume_id },
          { heading: "Resources", cell: ({ resources }) => formatAmounts(resources) },
        ]}
      />
    </Section>
  );
}
