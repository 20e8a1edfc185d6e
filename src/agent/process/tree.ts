import { getOrAdd } from "../../collections/sets.js";
import type { Run } from "../../wire/generated/checkpoint.js";
import { identityOf, type LiveProcess } from "./table.js";

/** One listing of the machine's processes, indexed so that each task's search costs only its own size. */
export class Snapshot {
  readonly byPid: ReadonlyMap<number, LiveProcess>;
  readonly byParent: ReadonlyMap<number, readonly LiveProcess[]>;
  readonly bySession: ReadonlyMap<number, readonly LiveProcess[]>;
  readonly byRun: ReadonlyMap<string | undefined, readonly LiveProcess[]>;

  constructor(processes: readonly LiveProcess[]) {
    this.byPid = new Map(processes.map((entry) => [entry.pid, entry]));
    this.byParent = groupBy(processes, (entry) => entry.parent);
    this.bySession = groupBy(processes, (entry) => entry.session);
    this.byRun = groupBy(processes, (entry) => entry.runId);
  }
}

function groupBy<Key>(processes: readonly LiveProcess[], keyOf: (entry: LiveProcess) => Key) {
  const groups = new Map<Key, LiveProcess[]>();
  for (const entry of processes) getOrAdd(groups, keyOf(entry), () => []).push(entry);
  return groups;
}

type Identity = Pick<LiveProcess, "pid" | "start">;

/**
 * Follows the processes of one run from snapshot to snapshot: the wrapper, whatever bears the run's mark,
 * their descendants, and everything in a session that one of them began.
 */
export class ProcessTree {
  private readonly wrapper: Identity;
  private known: readonly Identity[];
  /** The start of each session's leader, by session id. The id cannot be reused while the session has members. */
  private sessions = new Map<number, number>();

  /**
   * @param wrapperEnd The last time at which the wrapper's session is known to have been this run's, in the
   * unit of `start`. While no agent was watching, the session may have emptied and its id been reused.
   */
  constructor(
    private readonly run: Run,
    private wrapperEnd: number | undefined,
  ) {
    this.wrapper = { pid: run.pid, start: run.process_start };
    this.known = [this.wrapper];
  }

  isWrapper(entry: LiveProcess): boolean {
    return identityOf(entry) === identityOf(this.wrapper);
  }

  update(snapshot: Snapshot): LiveProcess[] {
    const members = new Set(this.roots(snapshot));
    // A set's iterator also visits what is added on the way.
    for (const member of members) {
      const leadsSession = member.session === member.pid;
      if (leadsSession) this.sessions.set(member.session, member.start);
      for (const child of snapshot.byParent.get(member.pid) ?? []) members.add(child);
      for (const peer of (leadsSession && snapshot.bySession.get(member.pid)) || []) members.add(peer);
    }
    const found = [...members];
    this.known = found;
    return found;
  }

  private roots(snapshot: Snapshot): LiveProcess[] {
    this.claimWrapperSession(snapshot);
    const stillOurs = ([session, leaderStart]: [number, number]) =>
      snapshot.bySession.has(session) && (snapshot.byPid.get(session)?.start ?? leaderStart) === leaderStart;
    this.sessions = new Map([...this.sessions].filter(stillOurs));
    return [
      ...this.known.flatMap(({ pid, start }) => {
        const entry = snapshot.byPid.get(pid);
        return entry?.start === start ? entry : [];
      }),
      ...(snapshot.byRun.get(this.run.id) ?? []),
      ...[...this.sessions.keys()].flatMap((session) => snapshot.bySession.get(session) ?? []),
    ];
  }

  private claimWrapperSession(snapshot: Snapshot): void {
    const { wrapper, wrapperEnd = Number.NEGATIVE_INFINITY } = this;
    const isOurs = ({ start, runId }: LiveProcess) =>
      runId === this.run.id || (start >= wrapper.start && start <= wrapperEnd);
    if (snapshot.bySession.get(wrapper.pid)?.some(isOurs)) this.sessions.set(wrapper.pid, wrapper.start);
    this.wrapperEnd = undefined;
  }
}
