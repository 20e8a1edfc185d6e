import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import type { TestCluster } from "../support/cluster.js";
import { LOOPBACK } from "../support/ports.js";

/** What Mesos 1.12.0 answered, by call or by path. Its agents were a1, a2, a drained, a gone and an unreachable one. */
export const ANSWERS = readFileSync(new URL("mesos-answers.json", import.meta.url), "utf8");
export const REGISTRY = "/registrar(1)/registry";

export const mesosSaid = (question: string) => JSON.parse(JSON.parse(ANSWERS)[question]);

/** A number is a status. */
type Answers = Record<string, string | number>;

/** Stands in for a Mesos master that is only read. */
export class RecordedMesos {
  /** Each call's type, or else each method and path. */
  readonly asked = new Set<string>();
  readonly #server = createServer(async (request, response) => {
    const body = await text(request);
    const question = body ? JSON.parse(body).type : request.url;
    this.asked.add(body ? question : `${request.method} ${question}`);
    const answer = this.answers[question] ?? 404;
    if (typeof answer === "number") response.writeHead(answer).end();
    else response.end(answer);
  });

  private constructor(
    readonly port: number,
    readonly answers: Answers,
  ) {}

  static async start(cluster: TestCluster, changes: Answers = {}): Promise<RecordedMesos> {
    // The new master calls its peers, so they are moved to ports that no other test can have.
    const ports = new Map<string, number>();
    const peerPort = /(?<=@127\.0\.0\.1:)\d+/g;
    for (const port of new Set(ANSWERS.match(peerPort))) ports.set(port, await cluster.reservePort());
    const answers = JSON.parse(ANSWERS.replace(peerPort, (port) => `${ports.get(port)}`));
    const port = ports.get(String(mesosSaid("GET_MASTER").get_master.master_info.port)) ?? 0;
    const mesos = new RecordedMesos(port, { ...answers, ...changes });
    await once(mesos.#server.listen(port, LOOPBACK), "listening");
    cluster.defer(() => mesos.stop());
    return mesos;
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  setWeights(weights: Readonly<Record<string, number>>): void {
    const weight_infos = Object.entries(weights).map(([role, weight]) => ({ role, weight }));
    this.answers.GET_WEIGHTS = JSON.stringify({ get_weights: { weight_infos } });
    const registry = JSON.parse(String(this.answers[REGISTRY]));
    this.answers[REGISTRY] = JSON.stringify({ ...registry, weights: weight_infos.map((info) => ({ info })) });
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }
}
