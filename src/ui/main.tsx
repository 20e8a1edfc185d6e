import { type ComponentType, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../reports/format.js";
import type { FrameworkRow, Overview, Page, Viewer } from "../reports/shapes.js";
import { checkPulse } from "./api.js";
import { useLive, useReport } from "./live.js";
import { AgentPage, AgentsPage } from "./pages/agents.js";
import { FrameworkPage } from "./pages/framework.js";
import { FrameworksPage } from "./pages/frameworks.js";
import { HistoryPage } from "./pages/history.js";
import { MaintenancePage } from "./pages/maintenance.js";
import { OverviewPage } from "./pages/overview.js";
import { RemovalsPage } from "./pages/removals.js";
import { RolesPage } from "./pages/roles.js";
import { TaskPage, TasksPage } from "./pages/tasks.js";
import { Announcement } from "./parts/announcement.js";
import { Heading } from "./parts/layout.js";
import { ConnectionTrouble } from "./parts/loaded.js";
import { restorePlace } from "./place.js";
import { addressOf, type Subject, useRoute } from "./route.js";
import { ThemePicker } from "./theme.js";
import { Account, ViewerContext } from "./viewer.js";

const CLUSTER_NAME_KEPT_MS = 60_000;
const PULSE_PAUSE_MS = 1500;

const SECTIONS = {
  "": "Overview",
  removals: "Removals",
  agents: "Agents",
  frameworks: "Frameworks",
  tasks: "Tasks",
  history: "History",
  roles: "Roles",
  maintenance: "Maintenance",
};

const PAGES = new Map<string, ComponentType<Subject>>([
  ["", OverviewPage],
  ["removals", RemovalsPage],
  ["agents", AgentsPage],
  ["agent", AgentPage],
  ["frameworks", FrameworksPage],
  ["framework", FrameworkPage],
  ["tasks", TasksPage],
  ["task", TaskPage],
  ["history", HistoryPage],
  ["roles", RolesPage],
  ["maintenance", MaintenancePage],
]);

function Session() {
  const [isSignedOut, setSignedOut] = useState(false);
  // Nothing may ask the master meanwhile, or the browser would ask for a password again.
  if (!isSignedOut) return <Console onSignedOut={() => setSignedOut(true)} />;
  return (
    <main>
      <Heading title="Signed out">
        <button type="button" onClick={() => location.reload()}>
          Open the console again
        </button>
      </Heading>
    </main>
  );
}

function Console({ onSignedOut }: { onSignedOut(): void }) {
  const { page, fields } = useRoute();
  const removals = useReport<Page<FrameworkRow>>("frameworks", { state: "REMOVING", limit: 0 });
  const cluster = useReport<Overview>("overview", {}, CLUSTER_NAME_KEPT_MS).data?.cluster;
  const viewer = useReport<Viewer>("viewer").data;
  const pulse = useLive("pulse", checkPulse, PULSE_PAUSE_MS, PULSE_PAUSE_MS);
  const { id, framework, agent, run, role } = fields;
  const subject = addressOf(page, { id, framework, agent, run, role });
  const main = usePlace(subject);
  const Shown = PAGES.get(page) ?? NoSuchPage;
  return (
    <ViewerContext.Provider value={viewer}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header>
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" width="24" height="24" />
          Holdfast {cluster && <span class="quiet">{cluster}</span>}
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([section, label]) => (
            <a
              key={section}
              href={addressOf(section)}
              aria-current={[page, `${page}s`].includes(section) && "page"}
            >
              {label}
              {section === "removals" && !!removals.data?.total && (
                <span class="count">{formatCount(removals.data.total)}</span>
              )}
            </a>
          ))}
        </nav>
        <div class="tools">
          <Account onSignedOut={onSignedOut} />
          <ThemePicker />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <ConnectionTrouble error={pulse.error ?? removals.error} />
        <div class={pulse.error && "stale"}>
          <Shown key={subject} id={id} framework={framework} agent={agent} run={run} role={role} />
        </div>
      </main>
      <Announcement />
    </ViewerContext.Provider>
  );
}

/** As after loading a page, the keyboard and a screen reader begin at the top of what is new. */
function usePlace(subject: string) {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(subject);
  useEffect(() => {
    const isKnown = restorePlace();
    if (shown.current === subject) return;
    shown.current = subject;
    main.current?.focus({ preventScroll: true });
    if (!isKnown) scrollTo(0, 0);
  }, [location.hash]);
  return main;
}

function NoSuchPage() {
  return (
    <>
      <Heading title="No such page" />
      <p class="empty">
        There is nothing at this address. Go to the <a href="#/">overview</a>.
      </p>
    </>
  );
}

addEventListener("keydown", (event) => {
  const search = document.querySelector<HTMLInputElement>("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === search || !search) return;
  event.preventDefault();
  search.select();
});

render(<Session />, document.body.appendChild(document.createElement("div")));
