import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import { MAX_LINES_PER_SUBJECT } from "../../src/log/repeats.js";
import { ROUTE_RULES } from "../../src/master/security/rules.js";
import { ShutdownMessage, UnregisterSlaveMessage } from "../../src/wire/generated/internal.js";
import { READER_HEADER } from "../../src/wire/networks.js";
import { encode } from "../../src/wire/protobuf.js";
import type { MessageType } from "../../src/wire/schema.js";
import type { TestCluster } from "../support/cluster.js";
import type { Flags } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { JSON_TYPE, type Request } from "../support/http.js";
import type { State } from "../support/master.js";
import { SCHEDULER_PATH } from "../support/scheduler.js";
import { type Host, lacksNamespaces, Router } from "./hosts.js";
import { post, secretOf, signedBy } from "./scene.js";

const REGISTERED = /Registered with the master/;
const STATE = { path: "/state" };
const HELLO = { status: 0, stdout: "hello\n" };

async function fourHosts(cluster: TestCluster) {
  const router = await Router.start();
  const [head, node, user, stranger] = await Promise.all([
    router.addHost(),
    router.addHost(),
    router.addHost(),
    router.addHost(),
  ]);
  const [master, agent] = [`${head.ip}:5050`, `${node.ip}:5051`];
  const daemon = (host: Host, command: string, flags: Flags, env?: Record<string, string>) => {
    const own = { ip: host.ip, hostname_lookup: false, work_dir: join(cluster.dir, host.ip) };
    const program = host.holdfast(command, { ...own, ...flags }, [], env);
    cluster.defer(() => kill(program));
    return program;
  };
  const runMaster = (flags: Flags, env?: Record<string, string>) => daemon(head, "master", flags, env);
  const runAgent = (host: Host, flags: Flags = {}) =>
    daemon(host, "agent", { master, resources: "cpus:1;mem:256", switch_user: false, ...flags });
  const state = async (): Promise<State> => JSON.parse((await head.send("127.0.0.1:5050", STATE)).text);
  return {
    ...{ head, node, user, stranger, master, agent, runMaster, runAgent, state },
    async startMaster(flags: Flags, env?: Record<string, string>) {
      const program = runMaster({ ip: "0.0.0.0", advertise_ip: head.ip, ...flags }, env);
      await program.says(/is listening/);
      return program;
    },
    echo: (host: Host, flags: Flags = {}) =>
      host.holdfast("run", { master, ...flags }, ["--", "echo", "hello"]).result,
    /** The request for the output of the first run. */
    async logs(): Promise<Request> {
      await expect.poll(async () => (await state()).completed_frameworks).not.toEqual([]);
      const [run] = (await state()).completed_frameworks;
      return { path: `/holdfast/logs?framework_id=${run?.id}&task_id=${run?.completed_tasks[0]?.id}` };
    },
    saved(name: string, text: string) {
      writeFileSync(join(cluster.dir, name), text, { mode: 0o600 });
      return join(cluster.dir, name);
    },
  };
}

async function kill({ child, result }: Program): Promise<void> {
  child.kill("SIGKILL");
  await result;
}

const refusalOf = ({ ip }: Host, server: string) => ({
  status: 403,
  text: expect.stringContaining(`${ip} is not in the ${server}'s --trusted_networks`),
});

/** The same POST for the fast lane, and with a header that sends it to `node:http`. */
const inBothLanes = (request: Request) => [
  request,
  { ...request, headers: { ...request.headers, "Proxy-Connection": "keep-alive" } },
];

function message<T>(from: string, actor: string, type: MessageType<T>, content: NoInfer<T>): Request {
  return {
    path: `/${actor}/${type.name}`,
    headers: { "Libprocess-From": from },
    body: encode(type, content),
  };
}

describe.skipIf(lacksNamespaces)("between network namespaces", () => {
  test("a master that is not told whom to trust touches nothing, and starts with the line that it gives", async ({
    cluster,
  }) => {
    const { head, user, master, runMaster, startMaster } = await fourHosts(cluster);
    const { status, stderr } = await runMaster({ zk: "zk://127.0.0.1:2181/mesos" }).result;
    expect(status).toBe(1);
    expect(stderr).toContain(`add --trusted_networks=${head.network} `);
    expect(stderr).not.toMatch(/zookeeper/i);
    expect(existsSync(join(cluster.dir, head.ip))).toBe(false);

    await startMaster({ trusted_networks: head.network });
    expect(await head.send(master, STATE)).toMatchObject({ status: 200 });
    expect(await user.send(master, STATE)).toEqual(refusalOf(user, "master"));
  });

  test("a stranger gets only /health from the master, by any way in, and cannot flood its log", async ({
    cluster,
  }) => {
    const { node, user, stranger, master, agent, state, ...lan } = await fourHosts(cluster);
    const daemon = await lan.startMaster({}, { MESOS_TRUSTED_NETWORKS: `${node.network},${user.ip}` });
    await lan.runAgent(node).says(REGISTERED);
    const refusal = refusalOf(stranger, "master");

    const headers = { "X-Forwarded-For": user.ip, Host: "localhost" };
    for (const path of [...ROUTE_RULES.keys(), "/no/such/path"])
      expect(await stranger.send(master, { path, headers }), path).toEqual(
        path === "/health" ? { status: 200, text: "" } : refusal,
      );
    expect(daemon.stderr.match(/Refused a request: .*--trusted_networks/g)).toHaveLength(
      MAX_LINES_PER_SUBJECT,
    );

    const subscribe = { type: "SUBSCRIBE", subscribe: { framework_info: { user: "root", name: "app" } } };
    const curl = [
      "curl",
      "-qsNi",
      "--noproxy",
      "*",
      `-HContent-Type: ${JSON_TYPE}`,
      `-d${JSON.stringify(subscribe)}`,
    ];
    const stream = new Program(user.inside(...curl, `http://${master}${SCHEDULER_PATH}`));
    const framework_id = { value: await stream.says(/"framework_id":\{"value":"(.*?)"/) };
    const teardown = post(SCHEDULER_PATH, { type: "TEARDOWN", framework_id });
    const streamId = { "Mesos-Stream-Id": await stream.says(/Mesos-Stream-Id: (\S+)/) };
    const call = { ...teardown, headers: { ...teardown.headers, ...streamId } };
    const slave_id = { value: String((await state()).slaves[0]?.id) };
    const leave = message(`slave(1)@${agent}`, "master", UnregisterSlaveMessage, { slave_id });
    for (const request of [call, leave].flatMap(inBothLanes))
      expect(await stranger.send(master, request)).toEqual(refusal);

    const outsider = lan.runAgent(stranger, { registration_backoff_factor: "1ms" });
    await outsider.says(/Is it in the master's --trusted_networks/);
    expect(await lan.echo(stranger)).toMatchObject({ status: 122, stderr: refusal.text });
    expect(await state()).toMatchObject({
      slaves: [{ id: slave_id.value, active: true }],
      frameworks: [{ id: framework_id.value, active: true }],
    });
    expect(await user.send(master, call)).toMatchObject({ status: 202 });
  });

  test("an agent obeys only its master, and shows its sandboxes only to those whom it trusts", async ({
    cluster,
  }) => {
    const { head, node, user, stranger, master, agent, ...lan } = await fourHosts(cluster);
    await lan.startMaster({ trusted_networks: "0.0.0.0/0" });
    const daemon = lan.runAgent(node, {
      ip: "0.0.0.0",
      advertise_ip: node.ip,
      trusted_networks: user.network,
    });
    await daemon.says(REGISTERED);
    const refusal = refusalOf(stranger, "agent");

    const shutdown = message(`master@${master}`, "slave(1)", ShutdownMessage, {});
    for (const request of inBothLanes(shutdown)) {
      expect(await user.send(agent, request)).toMatchObject({ status: 403 });
      await node.send("127.0.0.1:5051", request);
    }

    // Anyone may use this master, and a run gets its own output with no way in to the agent.
    expect(await lan.echo(stranger)).toMatchObject(HELLO);
    const { completed_frameworks, frameworks } = JSON.parse((await head.send(agent, STATE)).text);
    const [{ directory }] = [...completed_frameworks, ...frameworks][0].completed_executors;
    const reads = [
      STATE,
      { path: `/files/read?path=${directory}/stdout&offset=0` },
      post("/api/v1", { type: "GET_TASKS" }),
    ];
    for (const request of reads) {
      const headers = { ...request.headers, [READER_HEADER]: user.ip };
      expect(await stranger.send(agent, { ...request, headers })).toEqual(refusal);
      expect(await user.send(agent, request)).toMatchObject({ status: 200 });
      expect(await node.send("127.0.0.1:5051", request)).toMatchObject({ status: 200 });
    }
    expect(await stranger.send(agent, post("/api/v1/executor", {}))).toEqual(refusal);
    expect(await stranger.send(agent, { path: "/health" })).toMatchObject({ status: 200 });

    const logs = await lan.logs();
    expect(await user.send(master, logs)).toMatchObject({
      status: 200,
      text: expect.stringContaining(btoa("hello\n")),
    });
    for (const headers of [{}, { [READER_HEADER]: user.ip }, { "Mesos-Stream-Id": "guess" }])
      expect(await stranger.send(master, { ...logs, headers })).toEqual({
        status: 403,
        text: expect.stringContaining(`needs ${stranger.ip} in its --trusted_networks`),
      });

    // The same order counts from the master's address. The agent may end before it answers.
    await head.send(agent, shutdown).catch(() => {});
    await daemon.result;
  });

  test("who authenticates is served from anywhere, also after a restart, and an ACL opens a sandbox", async ({
    cluster,
  }) => {
    const { head, node, stranger, master, saved, ...lan } = await fourHosts(cluster);
    const lineOf = (principal: string) => `${principal} ${secretOf(principal)}\n`;
    const rule = { principals: { values: ["ops"] }, users: { type: "ANY" } };
    const flags = {
      trusted_networks: head.network,
      credentials: saved("credentials", ["agents", "app", "ops"].map(lineOf).join("")),
      acls: saved("acls.json", JSON.stringify({ access_sandboxes: [rule] })),
    };
    const first = await lan.startMaster(flags);
    await lan.runAgent(node, { credential: saved("agents", lineOf("agents")) }).says(REGISTERED);
    await kill(first);
    await lan.startMaster(flags);

    expect(await lan.echo(stranger, { credential: saved("app", lineOf("app")) })).toMatchObject(HELLO);
    const logs = await lan.logs();
    expect(await stranger.send(master, signedBy("ops", logs))).toMatchObject({ status: 200 });
    expect(await stranger.send(master, signedBy("ops", logs, "guess"))).toEqual(
      refusalOf(stranger, "master"),
    );
    expect(await stranger.send(master, signedBy("app", logs))).toMatchObject({
      status: 403,
      text: expect.stringContaining("access_sandboxes"),
    });
  });
});
