/** HAProxy and nginx in front of two masters, set up as they are for Mesos. */

import { spawnSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Daemon } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { probe, send } from "../support/http.js";
import { TestScheduler } from "../support/scheduler.js";
import { Ensemble } from "./ensemble.js";

const PATH = `${process.env.PATH}:/usr/sbin`;

function lacksProxies() {
  const isMissing = (program) => spawnSync(program, ["-v"], { env: { PATH } }).error;
  if (process.env.CI || !["haproxy", "nginx"].some(isMissing)) return false;
  console.warn("Skipped: install HAProxy and nginx (apt-get install haproxy nginx-light).");
  return true;
}

describe.skipIf(lacksZooKeeper() || lacksProxies())("a proxy", () => {
  let zookeeper: ZooKeeperServer;
  beforeAll(async () => {
    zookeeper = await ZooKeeperServer.launch();
  });
  afterAll(() => zookeeper?.close());

  async function start(cluster, [program, ...args], config, port) {
    const file = join(cluster.dir, `${program}.conf`);
    await writeFile(file, config);
    const proxy = new Daemon(
      program,
      [program, ...args, file],
      async () => (await probe(port, { path: "/health" })) === 200,
      { PATH },
    );
    cluster.defer(() => proxy.kill("SIGTERM"));
    await proxy.start();
  }

  test("finds the leader by the usual checks, before and after a failover, and carries a subscription", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/proxied");
    const flags = { zk_session_timeout: "60secs" };
    const first = await ensemble.startMaster({ flags });
    await ensemble.leader();
    const second = await ensemble.startMaster({ flags });
    const [byStatus, byMetric, byDefault, nginx] = await Promise.all(
      [1, 2, 3, 4].map(() => cluster.reservePort()),
    );
    const backend = (port, ...check) => [
      `listen port-${port}`,
      `bind 127.0.0.1:${port}`,
      ...check,
      ...[first, second].map(
        ({ master }) => `server m${master.port} ${master.address} check inter 100ms rise 1 fall 1`,
      ),
    ];
    const haproxy = [
      ...[
        "defaults",
        "mode http",
        "timeout connect 60s",
        "timeout client 60s",
        "timeout server 60s",
        "timeout check 60s",
      ],
      ...backend(byStatus, "option httpchk GET /master/state.json", "http-check expect status 200"),
      ...backend(
        byMetric,
        "option httpchk GET /metrics/snapshot",
        `http-check expect string '"master/elected":1.0'`,
      ),
      ...backend(byDefault, "option httpchk"),
    ];
    await start(cluster, ["haproxy", "-db", "-f"], `${haproxy.join("\n")}\n`, byDefault);
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (kind) => `${kind}_temp_path ${cluster.dir};`,
    );
    // It speaks HTTP/1.0 to what is behind it, unless it is told otherwise.
    const server = `server { listen 127.0.0.1:${nginx}; location / { proxy_pass http://${first.master.address}; proxy_buffering off; } }`;
    const config = `daemon off; master_process off; pid ${cluster.dir}/pid; events {} http { access_log off; ${temporary.join(" ")} ${server} }`;
    await start(cluster, ["nginx", "-e", "stderr", "-c"], config, nginx);

    /** The masters that four requests in a row reach. */
    const reached = async (port) => {
      const ports = new Set();
      for (let count = 0; count < 4; count++)
        ports.add((await send(port, { path: "/flags" })).text.match(/"port":"(\d+)"/)?.[1]);
      return [...ports].map(Number).sort();
    };
    await expect.poll(() => reached(byDefault)).toEqual([first.master.port, second.master.port].sort());
    for (const port of [byStatus, byMetric, nginx]) {
      await expect.poll(() => reached(port)).toEqual([first.master.port]);
      const scheduler = await TestScheduler.subscribe(port, { user: "u", name: "proxied" });
      await scheduler.call({ type: "TEARDOWN" });
      await scheduler.waitForStreamEnd();
    }
    const namesOf = async ({ master }) => Object.keys(await master.get("/metrics/snapshot"));
    const onlyLeaders =
      /^(master\/frameworks\/|registrar\/(state|registry)_|allocator\/mesos\/(roles|offer_filters)|holdfast\/)/;
    expect(await namesOf(second)).toEqual(
      expect.arrayContaining((await namesOf(first)).filter((name) => !onlyLeaders.test(name))),
    );

    await first.master.kill("SIGTERM");
    for (const port of [byStatus, byMetric])
      await expect.poll(() => reached(port)).toEqual([second.master.port]);
  });
});
