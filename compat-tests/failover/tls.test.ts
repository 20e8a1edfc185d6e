import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import { lacksOpenssl, makeCertificate } from "../../src/wire/testing/certificates.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { LOOPBACK } from "../support/ports.js";

test.skipIf(lacksZooKeeper() || lacksOpenssl)(
  "a zks:// address is reached over TLS, with both sides checked",
  async ({ cluster }) => {
    const [issuer, stranger] = ["ca", "stranger"].map((name) => makeCertificate(cluster.dir, name));
    const own = makeCertificate(cluster.dir, "node", { issuer, names: `IP:${LOOPBACK}`, isRsa: true });
    const keyStore = join(cluster.dir, "server.pem");
    writeFileSync(keyStore, readFileSync(own.key, "utf8") + readFileSync(own.cert, "utf8"));
    const port = await cluster.reservePort();
    const zookeeper = await ZooKeeperServer.launch(100, {
      secureClientPort: port,
      secureClientPortAddress: LOOPBACK,
      serverCnxnFactory: "org.apache.zookeeper.server.NettyServerCnxnFactory",
      "ssl.keyStore.location": keyStore,
      "ssl.trustStore.location": issuer.cert,
      "ssl.trustStore.type": "PEM",
    });
    cluster.defer(() => zookeeper.close());

    const url = `zks://${LOOPBACK}:${port}/mesos`;
    const env = {
      HOLDFAST_ZK_CA_FILE: issuer.cert,
      HOLDFAST_ZK_CERT_FILE: own.cert,
      HOLDFAST_ZK_KEY_FILE: own.key,
    };
    const start = (name, changes) =>
      new Program(
        [
          ...HOLDFAST,
          "master",
          `--zk=${url}`,
          "--zk_session_timeout=3secs",
          `--ip=${LOOPBACK}`,
          `--hostname=${LOOPBACK}`,
          "--port=0",
          `--work_dir=${join(cluster.dir, name)}`,
        ],
        { env: { ...env, ...changes } },
      );
    const wary = start("wary", { HOLDFAST_ZK_CA_FILE: stranger.cert });
    const nameless = start("nameless", { HOLDFAST_ZK_CERT_FILE: "", HOLDFAST_ZK_KEY_FILE: "" });
    await wary.says(/UNABLE_TO_VERIFY|SELF_SIGNED/);
    await nameless.says(/ZooKeeper/);
    await start("master").says(/Elected/);
    expect((await new Program([...HOLDFAST, "status", `--master=${url}`], { env }).result).status).toBe(0);
    expect(wary.stderr + nameless.stderr).not.toMatch(/Elected|Standing by/);
  },
);
