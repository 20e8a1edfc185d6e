import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect } from "vitest";
import { lacksOpenssl, makeCertificate, tlsVariables } from "../src/wire/testing/certificates.js";
import { Daemon, formatFlags, HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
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
