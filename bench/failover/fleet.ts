import type { TestCluster } from "../../compat-tests/support/cluster.js";
import { scalar } from "../../compat-tests/support/scheduler.js";
import { StockAgent } from "../../compat-tests/support/stock-agent.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS, findLeader, followLeader } from "../../src/zookeeper/election.js";

const STARTED_TOGETHER = 50;
/** Mesos's first pause before it sends an update again. */
const UPDATE_RETRY_MS = 10_000;

/** Scripted stock agents, each with its own port and its own ZooKeeper session. */
export class Fleet {
  readonly agents: StockAgent[] = [];
  /** When any agent first heard of each leader, by that leader's id. */
  readonly electedMs = new Map<string | undefined, number>();
  readonly #leaderPorts = new Map<StockAgent, number>();

  constructor(
    private readonly cluster: TestCluster,
    private readonly url: string,
  ) {}

  async grow(size: number): Promise<void> {
    const { port } = await findLeader(parseZooKeeperAddress(this.url));
    while (this.agents.length < size) {
      const length = Math.min(STARTED_TOGETHER, size - this.agents.length);
      await Promise.all(Array.from({ length }, () => this.#add(port)));
    }
  }

  /** Whether every agent is registered with a master other than the one at this port. */
  hasLeft(port: number): boolean {
    return this.agents.every((agent) => agent.isConnected && this.#leaderPorts.get(agent) !== port);
  }

  async #add(masterPort: number): Promise<void> {
    const port = await this.cluster.reservePort();
    const resources = [scalar("cpus", 16), scalar("mem", 65_536)];
    const agent = new StockAgent(port, masterPort, { hostname: `agent-${port}`, resources, apiStatus: 200 });
    this.agents.push(agent);
    const stopping = new AbortController();
    this.cluster.defer(() => {
      stopping.abort();
      return agent.stop();
    });
    await agent.start(UPDATE_RETRY_MS);
    void followLeader({
      address: parseZooKeeperAddress(this.url),
      timeoutMs: DEFAULT_SESSION_TIMEOUT_MS,
      signal: stopping.signal,
      onLeader: (leader) => {
        if (!leader) return;
        if (!this.electedMs.has(leader.id)) this.electedMs.set(leader.id, performance.now());
        if (this.#leaderPorts.has(agent) || leader.port !== masterPort) agent.follow(leader.port);
        this.#leaderPorts.set(agent, leader.port);
      },
      onTrouble: () => {},
    });
  }
}
