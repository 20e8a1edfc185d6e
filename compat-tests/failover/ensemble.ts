import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFailed } from "vitest";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { leaders } from "../../src/zookeeper/election.js";
import * as zk from "../../src/zookeeper/requests.js";
import { Session } from "../../src/zookeeper/session.js";
import { ZooKeeperProxy } from "../../src/zookeeper/testing/proxy.js";
import type { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import type { TestCluster } from "../support/cluster.js";
import { Daemon, type Flags, formatFlags, HOLDFAST } from "../support/daemon.js";
import { probe, send } from "../support/http.js";
import { Master, type MasterOptions } from "../support/master.js";
import { LOOPBACK } from "../support/ports.js";
import { waitFor } from "../support/wait.js";

/** Short, so that tests are. A busy machine may cause an extra failover, which no test minds. */
const SESSION_TIMEOUT = "3secs";
const OBSERVATION_INTERVAL_MS = 100;

export interface Member {
  readonly master: Master;
  /** Its own way to ZooKeeper. */
  readonly proxy: ZooKeeperProxy;
}

/** When one leader was surely acting: from the first answer that came, to the last question that it answered. */
interface Reign {
  fromMs: number;
  untilMs: number;
}

/** Masters that share an election. It keeps asking each of them for the cluster's state, which only a leader gives. */
export class Ensemble {
  readonly members: Member[] = [];
  readonly url: string;
  readonly #daemons: Daemon[] = [];
  readonly #reigns = new Map<string, Reign>();
  readonly #lastAskedMs = new Map<Member, number>();
  #isClosed = false;

  constructor(
    private readonly cluster: TestCluster,
    private readonly zookeeper: ZooKeeperServer,
    private readonly path: string,
  ) {
    this.url = zookeeper.url(path);
    onTestFailed(() => console.error(this.logs));
    cluster.defer(() => {
      this.#isClosed = true;
    });
  }

  get logs(): string {
    return this.#daemons.map(({ name, log }) => `--- ${name} ---\n${log}`).join("\n");
  }

  get leadersSeen(): number {
    return this.#reigns.size;
  }

  async startMaster({
    workDir = join(this.cluster.dir, `master-${this.members.length}`),
    flags: given = {},
  }: Partial<Pick<MasterOptions, "workDir" | "flags">> = {}): Promise<Member> {
    const proxy = await ZooKeeperProxy.to(this.zookeeper.port);
    this.cluster.defer(() => proxy.close());
    const flags = {
      zk: proxy.url(this.path),
      zk_session_timeout: SESSION_TIMEOUT,
      hostname: LOOPBACK,
      ...given,
    };
    const master = new Master({ port: await this.cluster.reservePort(), workDir, flags, mayStandBy: true });
    const member = { master, proxy };
    this.members.push(member);
    await this.#start(master);
    void this.#observe(member);
    return member;
  }

  async startAgent(hostname: string, flags: Flags = {}): Promise<void> {
    const port = await this.cluster.reservePort();
    const work_dir = join(this.cluster.dir, hostname);
    const args = formatFlags({ master: this.url, ip: LOOPBACK, port, hostname, work_dir, ...flags });
    const isUp = async () => (await probe(port, { path: "/health" })) === 200;
    await this.#start(new Daemon(hostname, [...HOLDFAST, "agent", ...args], isUp));
  }

  /** A master that has answered as the leader since this was called. */
  leader(otherThan?: Member): Promise<Member> {
    const sinceMs = performance.now();
    return waitFor("a leader", () =>
      this.members.find((member) => member !== otherThan && (this.#lastAskedMs.get(member) ?? 0) > sinceMs),
    );
  }

  /** Pairs of leaders that were both acting at some moment. */
  overlaps(): [string, string][] {
    const reigns = [...this.#reigns];
    return reigns.flatMap(([id, reign], index) =>
      reigns
        .slice(index + 1)
        .filter(([, other]) => reign.untilMs > other.fromMs && other.untilMs > reign.fromMs)
        .map(([otherId]): [string, string] => [id, otherId]),
    );
  }

  async #start(daemon: Daemon): Promise<void> {
    this.#daemons.push(daemon);
    this.cluster.defer(() => daemon.kill());
    await daemon.start();
  }

  /** Asks once, as the observer does all the time. A frozen master answers when it thaws. */
  async ask(member: Member): Promise<void> {
    const askedMs = performance.now();
    const response = await send(member.master.port, { path: "/state" }).catch(() => undefined);
    if (response?.status !== 200) return;
    const { id } = JSON.parse(response.text) as { id: string };
    const { fromMs = performance.now(), untilMs = 0 } = this.#reigns.get(id) ?? {};
    this.#reigns.set(id, { fromMs, untilMs: Math.max(untilMs, askedMs) });
    this.#lastAskedMs.set(member, askedMs);
  }

  async #observe(member: Member): Promise<void> {
    while (!this.#isClosed) {
      await this.ask(member);
      await sleep(OBSERVATION_INTERVAL_MS);
    }
  }
}

/** As ZooKeeper's `deleteall` does, but in one step. Sequence numbers then start again. */
export async function deleteAll(url: string): Promise<void> {
  const address = parseZooKeeperAddress(url);
  const session = new Session({ address, timeoutMs: 60_000 });
  const nodesUnder = async (path: string): Promise<string[]> => {
    const names = await session.send(zk.getChildren(path));
    return [...(await Promise.all(names.map((name) => nodesUnder(`${path}/${name}`)))).flat(), path];
  };
  const deleted = async () => session.send(zk.multi((await nodesUnder(address.path)).map(zk.remove)));
  // A master may add a node meanwhile.
  await waitFor("the deletion", () => deleted().catch(() => undefined)).finally(() => session.close());
}

export async function deleteLeadersNode(url: string): Promise<void> {
  const address = parseZooKeeperAddress(url);
  const session = new Session({ address, timeoutMs: 60_000 });
  await session
    .send(zk.remove((await leaders(session, address.path).next()).value?.node ?? ""))
    .finally(() => session.close());
}
