import { filtered, joined, mapped } from "../../collections/iterables.js";
import type {
  FrameworkInfo,
  InverseOffer,
  Offer as WireOffer,
  Task as WireTask,
} from "../../wire/generated/mesos.js";
import type { RemovalCause, StoredHistory_Run } from "../../wire/generated/registry.js";
import type { OfferConstraints } from "../../wire/generated/scheduler.js";
import type { Sight } from "../access/sight.js";
import type { FrameworkId } from "../ids.js";
import { isClaimed } from "../model/claim.js";
import { isRemoving } from "../model/framework.js";
import { wireOffer } from "../model/offer.js";
import { operationsOf } from "../model/operation.js";
import type {
  Agent,
  Executor,
  Framework,
  FrameworkState,
  HistoryEntry,
  Past,
  Task,
  Tombstone,
  Work,
} from "../model/records.js";
import type { State } from "../model/state.js";
import { reportedTask } from "../model/task.js";
import { shownTask } from "./messages.js";
import { awaitedAgentCount } from "./removals.js";
import { claimsIn, type Holdings, type Views } from "./views.js";

/** A framework at one moment. Its lists are taken at once, and are filtered and converted only as they are walked. */
export interface FrameworkView extends Holdings {
  readonly id: FrameworkId;
  readonly info: FrameworkInfo;
  readonly state: FrameworkState["name"];
  readonly constraints?: OfferConstraints;
  readonly unapplied?: Framework["unapplied"];
  readonly pid?: string;
  /** Since when the master has known of it. `registeredMs` and `reregisteredMs` are unset until it has subscribed to this master. */
  readonly knownSinceMs?: number;
  readonly registeredMs?: number;
  readonly reregisteredMs?: number;
  readonly cause?: RemovalCause;
  readonly removedMs?: number;
  /** When it will be removed, unless its scheduler returns. */
  readonly removalDueMs?: number;
  /** For a tombstone, which has no `releases`: how many agents its removal wrote off. */
  readonly unconfirmed?: number;
  readonly hasTombstone: boolean;
  /** No scheduler has come for it yet. */
  readonly isAwaited?: boolean;
  readonly awaitedAgentCount: number;
  /** Thousandths by name, wherever they are. */
  readonly claimedAmounts: Iterable<readonly [string, number]>;
  /** All that have not been retired. `tasks` and `unreachableTasks` divide these as Mesos does. */
  readonly currentTasks: Iterable<Task>;
  readonly tasks: Iterable<WireTask>;
  readonly unreachableTasks: Iterable<WireTask>;
  readonly completedTasks: Iterable<WireTask>;
  /** Those that hold a claim and that the reader may not see. */
  readonly hiddenTasks: Iterable<unknown>;
  /** Its history, which has more runs than `completedTasks`. */
  readonly runs: Iterable<StoredHistory_Run>;
  readonly releases: Iterable<HistoryEntry<"release">["record"]>;
  readonly executors: Iterable<Executor>;
  readonly offers: Iterable<WireOffer>;
  readonly offerCount: number;
  readonly inverseOffers: readonly InverseOffer[];
}

/** @param unreachable The unreachable agents. As in Mesos, what is on them is not counted as in use. */
export function frameworkView(
  state: State,
  views: Views,
  sight: Sight,
  unreachable: ReadonlySet<Agent>,
  framework: Framework,
): FrameworkView {
  const { id, info, state: phase } = framework;
  const own = views.of(framework);
  const [reachable, outOfReach] = [own.tasks.freeze(), own.unreachableTasks.freeze()];
  const [executors, offers] = [own.executors.freeze(), [...framework.offers]];
  const isCounted = ({ tenancy }: Work) => !unreachable.has(tenancy.agent);
  const visible = <Item>(items: Iterable<Item>, sees: (item: Item) => boolean) =>
    sight.isComplete ? items : filtered(items, sees);
  const seesTask = ({ description }: Task) => sight.task(description, info);
  const currentTasks = visible(joined(reachable, outOfReach), seesTask);
  // A removal waits for its work wherever that is, so none of it is set apart, or left out.
  const removing = isRemoving(framework);
  const runsIn = (list: Past["runs"]) =>
    visible(
      mapped(list.inOrder(), ({ record }) => record.run),
      ({ task }) => sight.task(task, info),
    );
  const runs = runsIn(framework.past.runs);
  const apart = removing ? [] : newestOf(outOfReach, state.config.maxUnreachableTasksPerFramework);
  return {
    id,
    info,
    state: phase.name,
    constraints: framework.constraints ?? {},
    unapplied: framework.unapplied,
    pid: framework.pid,
    knownSinceMs: framework.registeredMs,
    registeredMs: phase.name === "RECOVERED" ? undefined : framework.registeredMs,
    reregisteredMs: phase.name === "RECOVERED" ? undefined : framework.reregisteredMs,
    cause: "cause" in phase ? phase.cause : undefined,
    removedMs: phase.name === "REMOVED" ? phase.removedMs : undefined,
    removalDueMs: framework.contact.absenceTimer?.dueMs,
    hasTombstone: state.tombstones.has(id),
    isAwaited: phase.name === "RECOVERED" && !framework.hasSubscribed,
    awaitedAgentCount: removing ? awaitedAgentCount(state, framework) : 0,
    claimedAmounts: own.claimed.copy(),
    currentTasks,
    tasks: mapped(removing ? currentTasks : visible(reachable, seesTask), reportedTask),
    unreachableTasks: mapped(visible(apart, seesTask), shownTask),
    completedTasks: mapped(runs, ({ task }) => task),
    hiddenTasks: sight.isComplete
      ? []
      : filtered(joined(reachable, outOfReach), (task) => isClaimed(task) && !seesTask(task)),
    runs: joined(runs, runsIn(framework.past.unlisted)),
    releases: mapped(framework.past.releases.inOrder(), ({ record }) => record),
    executors: filtered(
      executors,
      (each) => (removing || isCounted(each)) && sight.executor(each.info, info),
    ),
    offers: mapped(offers, (offer) => wireOffer(state, offer)),
    offerCount: offers.length,
    inverseOffers: [...(state.notices.byFramework.get(framework) ?? [])].flatMap(({ offer }) => offer ?? []),
    claimed: claimsIn(
      joined<Work>(reachable, filtered(joined<Work>(outOfReach, executors), isCounted)),
      filtered(operationsOf(state, id), ({ agent }) => !unreachable.has(agent)),
    ),
    offered: mapped(offers, ({ allocation }) => allocation),
  };
}

function newestOf(tasks: Iterable<Task>, most: number): Iterable<Task> {
  return {
    [Symbol.iterator]() {
      const sorted = [...tasks].sort(
        (a, b) => (a.loss?.status.timestamp ?? 0) - (b.loss?.status.timestamp ?? 0),
      );
      return sorted.slice(Math.max(0, sorted.length - most)).values();
    },
  };
}

const NO_TASKS = { currentTasks: [], tasks: [], unreachableTasks: [], completedTasks: [], executors: [] };
const NO_OFFERS = { offers: [], offered: [], offerCount: 0, inverseOffers: [] };
const NO_PAST = { hiddenTasks: [], runs: [], releases: [] };
const NOTHING = {
  ...NO_PAST,
  ...NO_TASKS,
  ...NO_OFFERS,
  claimed: [],
  claimedAmounts: [],
  awaitedAgentCount: 0,
};

export function tombstoneView({ id, info, cause, removedMs, unconfirmed }: Tombstone): FrameworkView {
  return { id, info, state: "REMOVED", cause, removedMs, unconfirmed, hasTombstone: true, ...NOTHING };
}
