import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { lacksOpenssl, makeCertificate, tlsVariables } from "../src/wire/testing/certificates.js";
import { Daemon, formatFlags, HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { LOOPBACK } from "./support/ports.js";

const SECRET = "a-secret-for-no-log";

function secretFile(cluster, name, secret = SECRET) {
  const path = join(cluster.dir, name);
  writeFileSync(path, `agents ${secret}\n`, { mode: 0o600 });
  return path;
}

/** Ready once its log says so, since its port may take only TLS. */
async function start(cluster, command, flags, readyText, variables = {}) {
  const args = formatFlags({ ip: LOOPBACK, port: 0, work_dir: join(cluster.dir, command), ...flags });
  const isReady = async () => daemon.log.includes(readyText);
  const daemon = new Daemon(command, [...HOLDFAST, command, ...args], isReady, variables);
  cluster.defer(() => daemon.kill());
  await daemon.start();
  return daemon;
}

function run(args, variables = {}) {
  const [program, ...own] = HOLDFAST;
  return promisify(execFile)(program, [...own, ...args], { env: { ...process.env, ...variables } });
}

test.skipIf(lacksOpenssl)(
  "a cluster with TLS and authentication runs tasks across a restart",
  async ({ cluster }) => {
    const issuer = makeCertificate(cluster.dir, "ca");
    const own = makeCertificate(cluster.dir, "node", { issuer, names: `IP:${LOOPBACK}` });
    const checks = { CA_FILE: issuer.cert, VERIFY_IPADD: "true" };
    const tls = tlsVariables(own, { ...checks, REQUIRE_CLIENT_CERT: "true" });
    const credentials = secretFile(cluster, "credentials");
    const port = await cluster.reservePort();
    const address = `${LOOPBACK}:${port}`;
    const master = await start(
      cluster,
      "master",
      { port, credentials, authenticate_agents: true },
      "is listening",
      tls,
    );
    const agentFlags = { master: address, credential: credentials, resources: "cpus:1;mem:256" };
    const agent = await start(cluster, "agent", agentFlags, "Registered with the master", tls);
    const echo = ["run", `--master=${address}`, "--", "echo", "hello"];

    await master.restart();
    await expect.poll(() => master.log).toMatch("Agent re-registered");
    expect((await run(echo, tls)).stdout).toBe("hello\n");
    await expect(run(echo)).rejects.toThrow("No master answers");
    await expect(run(echo, tlsVariables(undefined, checks))).rejects.toThrow("No master answers");
    await expect.poll(() => master.log).toMatch(/does not speak TLS.*showed no certificate/s);
    expect(master.log + agent.log).not.toMatch(SECRET);
  },
);

test.skipIf(lacksOpenssl)(
  "an https:// master needs only its authority to be trusted",
  async ({ cluster }) => {
    const issuer = makeCertificate(cluster.dir, "ca");
    const tls = tlsVariables(makeCertificate(cluster.dir, "node", { issuer, names: `IP:${LOOPBACK}` }));
    const port = await cluster.reservePort();
    await start(cluster, "master", { port }, "is listening", tls);
    await start(cluster, "agent", { master: `${LOOPBACK}:${port}` }, "Registered with the master", tls);
    const echo = ["run", `--master=https://${LOOPBACK}:${port}`, "--", "echo", "hello"];
    expect((await run(echo, { NODE_EXTRA_CA_CERTS: issuer.cert })).stdout).toBe("hello\n");
    await expect(run(echo)).rejects.toThrow("certificate");
  },
);

test("an agent whose secret is wrong says so and exits", async ({ cluster }) => {
  const master = await cluster.startMaster({
    credentials: secretFile(cluster, "all"),
    authenticate_agents: true,
  });
  const credential = secretFile(cluster, "own", "wrong");
  const flags = {
    master: master.address,
    ip: LOOPBACK,
    port: 0,
    work_dir: join(cluster.dir, "agent"),
    credential,
  };
  await expect(run(["agent", ...formatFlags(flags)])).rejects.toThrow("The master refused --credential");
  expect((await master.state()).slaves).toEqual([]);
});

test("an agent finds out where a master writes from that listens on another address", async ({ cluster }) => {
  const port = await cluster.reservePort();
  await start(cluster, "master", { ip: "127.0.0.2", port }, "is listening");
  const agent = await start(cluster, "agent", { master: `127.0.0.2:${port}` }, "Registered with the master");
  expect(agent.log).toMatch(`The master writes from ${LOOPBACK}`);
});
