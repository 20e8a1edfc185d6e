import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect } from "vitest";
import { lacksOpenssl, makeCertificate, tlsVariables } from "../src/wire/testing/certificates.js";
import { Daemon, formatFlags, HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { run } from "./support/operator.js";
import { LOOPBACK } from "./support/ports.js";

const basic = (secret) => `Basic ${btoa(`ops:${secret}`)}`;

function write(cluster, name, content) {
  writeFileSync(join(cluster.dir, name), content, { mode: 0o600 });
  return join(cluster.dir, name);
}

/** Gives the line with which it answered. */
async function hangUp(daemon) {
  const answers = () => daemon.log.match(/(Reloaded|Nothing is reloaded).*/g) ?? [];
  const { length } = answers();
  process.kill(daemon.pid, "SIGHUP");
  await expect.poll(answers).toHaveLength(length + 1);
  return answers().at(-1);
}

test("SIGHUP reloads credentials, ACLs and rate limits together, or with one bad file none", async ({
  cluster,
}) => {
  const flags = {
    credentials: write(cluster, "credentials", "ops old"),
    acls: write(cluster, "acls.json", "{}"),
    rate_limits: write(cluster, "limits.json", "{}"),
    authenticate_http_readwrite: true,
  };
  const master = await cluster.startMaster(flags, undefined, basic("old"));
  const statusWith = async (secret) => {
    const headers = { Authorization: basic(secret) };
    return (
      await send(master.port, { method: "PUT", path: "/weights", headers, body: '[{"role":"a","weight":2}]' })
    ).status;
  };

  write(cluster, "credentials", "ops new");
  write(cluster, "acls.json", '{"permissive": fals');
  expect(await hangUp(master)).toMatch(/^Nothing is reloaded.*acls\.json/);
  expect([await statusWith("old"), await statusWith("new")]).toEqual([200, 401]);

  write(cluster, "acls.json", '{"permissive": false}');
  write(cluster, "limits.json", '{"aggregate_default_qps": 5}');
  expect(await hangUp(master)).toContain("Reloaded --credentials, --acls, --rate_limits");
  expect([await statusWith("old"), await statusWith("new")]).toEqual([401, 403]);
  expect(await hangUp(master)).toContain("nothing has changed");
});

test("an agent stays while its secret is changed, and returns with the new one", async ({ cluster }) => {
  const credentials = write(cluster, "credentials", "agents old");
  const master = await cluster.startMaster({ credentials, authenticate_agents: true });
  const agent = await cluster.startAgent({ credential: credentials });
  write(cluster, "credentials", "agents new");
  await hangUp(master);
  expect((await master.state()).slaves).toMatchObject([{ active: true }]);
  expect(await hangUp(agent)).toContain("Reloaded --credential");
  await master.restart();
  await expect.poll(async () => (await master.state()).slaves).toMatchObject([{ active: true }]);
});

test("either of two secrets lets a principal in, and a wrong one is logged and counted", async ({
  cluster,
}) => {
  const credentials = write(cluster, "credentials", "ops old\nops new");
  const flags = { credentials, authenticate_agents: true, authenticate_http_readwrite: true };
  const master = await cluster.startMaster(flags, undefined, basic("old"));
  const agentWith = (secret) => cluster.startAgent({ credential: write(cluster, secret, `ops ${secret}`) });
  await Promise.all([agentWith("new"), expect(agentWith("guess")).rejects.toThrow("ended while starting")]);
  const statusWith = async (Authorization, path = "/weights") =>
    (await send(master.port, { path, headers: { Authorization } })).status;
  const swapped = `Basic ${btoa("guess:ops")}`;
  const statuses = [];
  for (const header of [basic("old"), basic("new"), swapped, ...Array(12).fill(basic("guess"))])
    statuses.push(await statusWith(header));
  expect(statuses).toEqual([200, 200, ...Array(13).fill(401)]);
  // It is open, and yet says whether a password is right.
  expect(await statusWith(basic("guess"), "/holdfast/viewer")).toBe(200);

  expect(JSON.parse((await send(master.port, { path: "/metrics/snapshot" })).text)).toMatchObject({
    "holdfast/authentication_failures/basic": 14,
    "holdfast/authentication_failures/cram_md5": 1,
  });
  await hangUp(master);
  const failures = master.log.match(/.*Authentication failed.*/g).map((line) => JSON.parse(line));
  expect(failures.map(({ source, mechanism, principal }) => [source, mechanism, principal])).toEqual([
    [LOOPBACK, "cram_md5", "ops"],
    [LOOPBACK, "basic", undefined],
    ...Array(8).fill([LOOPBACK, "basic", "ops"]),
  ]);
  expect(master.log).not.toContain("guess");
});

test("the logging level of a master and of an agent follows its file, and /logging/toggle", async ({
  cluster,
}) => {
  const logging_level = `file://${write(cluster, "level", "INFO")}`;
  const master = await cluster.startMaster({ logging_level });
  const port = await cluster.reservePort();
  const agent = await cluster.startAgent({ logging_level, port });
  write(cluster, "level", "DEBUG\n");
  for (const [daemon, own] of [
    [master, master.port],
    [agent, port],
  ]) {
    const toggle = (query = "", headers = {}) => send(own, { path: `/logging/toggle${query}`, headers });
    expect(await hangUp(daemon)).toContain("Reloaded --logging_level");
    expect((await toggle()).text).toBe("1\n");
    expect((await toggle("?level=0&duration=1ms", { "Sec-Fetch-Site": "cross-site" })).status).toBe(403);
    expect((await toggle("?level=0&duration=1ms")).status).toBe(200);
    await expect
      .poll(() => daemon.log.match(/"from":"\w+","to":"\w+"(,"address")?/g))
      .toEqual([
        '"from":"info","to":"debug"',
        '"from":"debug","to":"info","address"',
        '"from":"info","to":"debug"',
      ]);
  }
  await run(cluster, ["t1"]);
  await expect.poll(() => agent.log).toMatch(/"level":"debug".*"task":"t1"/);
});

test.skipIf(lacksOpenssl)(
  "SIGHUP renews the certificate, unless the key does not fit it",
  async ({ cluster }) => {
    const issuer = makeCertificate(cluster.dir, "ca");
    const [own, next] = ["first", "second"].map((name) =>
      makeCertificate(cluster.dir, name, { issuer, names: `IP:${LOOPBACK}` }),
    );
    const port = await cluster.reservePort();
    const args = formatFlags({ ip: LOOPBACK, port, work_dir: join(cluster.dir, "master") });
    const master = new Daemon(
      "master",
      [...HOLDFAST, "master", ...args],
      async () => master.log.includes("is listening"),
      tlsVariables(own),
    );
    cluster.defer(() => master.kill());
    await master.start();
    const served = async () => {
      const socket = connect({ host: LOOPBACK, port, rejectUnauthorized: false });
      await once(socket, "secureConnect");
      const { subject } = socket.getPeerCertificate();
      socket.destroy();
      return subject.CN;
    };

    copyFileSync(next.cert, own.cert);
    expect(await hangUp(master)).toMatch(/^Nothing is reloaded.*first\.(key|crt)/);
    expect(await served()).toBe("first");
    copyFileSync(next.key, own.key);
    expect(await hangUp(master)).toContain("Reloaded the certificates");
    expect(await served()).toBe("second");
  },
);
