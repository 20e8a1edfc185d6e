import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import type { Action } from "../../src/cluster/access/acls.js";
import { ROUTE_RULES } from "../../src/master/security/rules.js";
import { UnregisterSlaveMessage } from "../../src/wire/generated/internal.js";
import { Call as OperatorCall } from "../../src/wire/generated/master.js";
import { Call as SchedulerCall } from "../../src/wire/generated/scheduler.js";
import { encode } from "../../src/wire/protobuf.js";
import type { MessageType } from "../../src/wire/schema.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { open, type Request, readRecords, send } from "../support/http.js";
import { SCHEDULER_PATH, scalar } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import {
  ALLOWED,
  call,
  lacking,
  post,
  runFramework,
  secretOf,
  setScene,
  signedBy,
  startGuardedMaster,
} from "./scene.js";
import { type Row, rowsFor } from "./table.js";

function typesOf({ fields }: MessageType): string[] {
  const type = fields.find(({ name }) => name === "type")?.type;
  return typeof type === "object" && type.kind === "enum" ? [...type.numbers.keys()] : [];
}

/** The route that a request takes, and the operator call that it makes, if any. */
function namesOf({ path, body }: Request): string[] {
  const route = path.replace(/^\/master|\?.*|(?<=^\/quota)\/.*/g, "");
  return route === "/api/v1" ? [route, JSON.parse(String(body)).type] : [route];
}

/** Of a stream, only the first record is read. */
async function attempt(port: number, request: Request) {
  const response = await open(port, request);
  const isStream = response.statusCode === 200 && String(request.body).includes('"SUBSCRIBE"');
  const body = isStream ? String((await readRecords(response).next()).value) : await text(response);
  response.destroy();
  return { status: response.statusCode, challenge: response.headers["www-authenticate"], body };
}

async function tryRow(port: number, row: Row) {
  const { request, realm, status = 200, needs = [], conceals = [], hides = {}, changes } = row;
  const check = (who: string, value: unknown) =>
    expect.soft(value, `${namesOf(request).join(" ")} as ${who}`);
  const as = (action: string) => attempt(port, signedBy(lacking(action as Action), request));

  const challenge = realm ? { status: 401, challenge: `Basic realm="mesos-master-${realm}"` } : { status };
  check("nobody", await attempt(port, request)).toMatchObject(challenge);
  check("a wrong secret", await attempt(port, signedBy(ALLOWED, request, "guess"))).toMatchObject(challenge);
  for (const action of needs) check(`lacking ${action}`, await as(action)).toMatchObject({ status: 403 });
  for (const action of conceals) check(`lacking ${action}`, await as(action)).toMatchObject({ status: 404 });
  for (const [action, hidden] of Object.entries(hides)) {
    check(`lacking ${action}`, await as(action)).toMatchObject({
      status,
      body: expect.not.stringContaining(hidden),
    });
  }

  const fromPage = { ...request, headers: { ...request.headers, Origin: "http://elsewhere.example" } };
  check("a foreign page", await attempt(port, signedBy(ALLOWED, fromPage))).toMatchObject({
    status: changes ? 403 : status,
  });

  const allowed = await attempt(port, signedBy(ALLOWED, request));
  check("allowed", allowed).toMatchObject({ status, body: expect.not.stringContaining("secret-of-") });
  for (const hidden of Object.values(hides)) check("allowed", allowed.body).toContain(hidden);
}

test("every route and call turns nobody away, refuses or filters for a principal that lacks the right, and serves one that has it", async ({
  cluster,
}) => {
  const rows = rowsFor(await setScene(cluster));
  // The master does not start with a route that ROUTE_RULES lacks.
  // Signing out takes nobody's password, and the console's tests have it.
  const routes = [...ROUTE_RULES.keys()].filter((path) => path !== "/holdfast/sign-out");
  const everything = [...routes, ...typesOf(OperatorCall)];
  expect(new Set(rows.flatMap(({ request }) => namesOf(request)))).toEqual(new Set(everything));

  for (const row of rows) await tryRow(cluster.master.port, row);

  expect(cluster.logs).not.toContain("secret-of-");
});

test("every scheduler call must come from the framework's own principal", async ({ cluster }) => {
  const { port } = await startGuardedMaster(cluster);
  const framework_info = { name: "app", user: "alice" };
  const stream = await open(
    port,
    signedBy(ALLOWED, post(SCHEDULER_PATH, { type: "SUBSCRIBE", subscribe: { framework_info } })),
  );
  cluster.defer(() => stream.on("error", () => {}).destroy());
  const { framework_id } = JSON.parse(String((await readRecords(stream).next()).value)).subscribed;
  const own = { ...framework_info, id: framework_id, principal: ALLOWED };
  const [id, uuid] = [
    { value: "x" },
    Buffer.from("00000000000040008000000000000000", "hex").toString("base64"),
  ];
  // Each call reads the members that it has.
  const body = {
    framework_info: own,
    task_id: id,
    agent_id: id,
    executor_id: id,
    operation_id: id,
    uuid,
    data: "",
  };
  const statuses: Record<string, number> = { UNKNOWN: 501, UPDATE_FRAMEWORK: 200, SUBSCRIBE: 200 };
  const last = ["TEARDOWN", "SUBSCRIBE"];

  for (const type of [...typesOf(SchedulerCall).filter((each) => !last.includes(each)), ...last]) {
    const request = post(SCHEDULER_PATH, { type, framework_id, [type.toLowerCase()]: body });
    const streamId =
      type === "SUBSCRIBE" ? undefined : { "Mesos-Stream-Id": String(stream.headers["mesos-stream-id"]) };
    const sent = { ...request, headers: { ...request.headers, ...streamId } };
    expect.soft(await attempt(port, sent), type).toMatchObject({ status: 401 });
    expect.soft(await attempt(port, signedBy(lacking("view_flags"), sent)), type).toMatchObject({
      status: 400,
      body: expect.stringContaining("principal"),
    });
    expect
      .soft(await attempt(port, signedBy(ALLOWED, sent)), type)
      .toMatchObject({ status: statuses[type] ?? 202 });
  }
});

test("each subscriber gets the events that it may see, and a removal names who asked for it", async ({
  cluster,
}) => {
  const { port } = await startGuardedMaster(cluster);
  const watch = async (principal: string) => {
    const stream = await open(port, signedBy(principal, call("SUBSCRIBE")));
    const seen = { text: "" };
    stream.on("data", (chunk) => {
      seen.text += chunk;
    });
    cluster.defer(() => stream.on("error", () => {}).destroy());
    await waitFor("SUBSCRIBED", () => seen.text.includes("SUBSCRIBED"));
    return seen;
  };
  const principals = [ALLOWED, lacking("view_tasks"), lacking("view_frameworks"), lacking("view_roles")];
  const streams = await Promise.all(principals.map(watch));

  const reserved = { ...scalar("cpus", 1), reservations: [{ type: "STATIC", role: "kept-role" }] } as const;
  await cluster.startStockAgent({ resources: [scalar("cpus", 1), scalar("mem", 128), reserved] });
  const { frameworkId } = await runFramework(cluster, "the");
  await send(port, signedBy(lacking("view_flags"), call("TEARDOWN", { framework_id: frameworkId })));
  await cluster.startStockAgent({ hostname: "the-end" });
  await waitFor("the last event", () => streams.every((seen) => seen.text.includes("the-end")));

  const marks = ["the-framework", "TASK_ADDED", "TASK_UPDATED", "kept-role"];
  expect(streams.map((seen) => marks.filter((mark) => seen.text.includes(mark)))).toEqual([
    marks,
    ["the-framework", "kept-role"],
    ["kept-role"],
    ["the-framework", "TASK_ADDED", "TASK_UPDATED"],
  ]);
  const removals = await send(port, signedBy(ALLOWED, { path: "/holdfast/removals" }));
  expect(JSON.parse(removals.text).removals).toMatchObject([
    { reason: "OPERATOR", principal: "no-view_flags" },
  ]);
});

test("a page on a rebound name cannot send a peer's message, and one on a trusted origin may make changes", async ({
  cluster,
}) => {
  const master = await cluster.startMaster({ trusted_origins: "http://dashboard.example" });
  const agent = await cluster.startStockAgent();
  const [{ pid = "" } = {}] = (await master.get<{ slaves: { pid?: string }[] }>("/slaves")).slaves;
  const leave = (headers: Record<string, string>) =>
    send(master.port, {
      path: `/master/${UnregisterSlaveMessage.name}`,
      headers: { ...headers, "Libprocess-From": pid },
      body: encode(UnregisterSlaveMessage, { slave_id: agent.id }),
    });
  const weigh = (headers: Record<string, string>) =>
    send(master.port, { path: "/weights", method: "PUT", headers, body: '[{"role":"a","weight":2}]' });
  const rebound = { Host: "rebound.example:5050", Origin: "http://rebound.example:5050" };

  expect(await leave(rebound)).toMatchObject({ status: 403 });
  expect(await weigh(rebound)).toMatchObject({ status: 403 });
  expect(await weigh({ Origin: "http://dashboard.example" })).toMatchObject({ status: 200 });
  expect((await master.state()).slaves).toHaveLength(1);

  await leave({});
  await waitFor(
    "the same message from a peer to count",
    async () => (await master.state()).slaves.length === 0,
  );
});

test("holdfast run authenticates from a file or from its environment, and says when it cannot", async ({
  cluster,
}) => {
  const file = join(cluster.dir, "credential");
  writeFileSync(file, `\ufeff${ALLOWED} ${secretOf(ALLOWED)}\r\n`, { mode: 0o600 });
  const { address } = await cluster.startMaster({ credentials: file, authenticate_http_frameworks: true });
  await cluster.startAgent();
  const run = (flags: string[], env?: Record<string, string>) =>
    new Program([...HOLDFAST, "run", `--master=${address}`, ...flags, "--", "echo", "hello"], { env }).result;

  expect(
    await Promise.all([
      run([`--credential=${file}`]),
      run([], { HOLDFAST_PRINCIPAL: ALLOWED, HOLDFAST_SECRET: secretOf(ALLOWED) }),
      run([], { HOLDFAST_PRINCIPAL: ALLOWED, HOLDFAST_SECRET: "guess" }),
      run([]),
    ]),
  ).toMatchObject([
    { status: 0, stdout: "hello\n" },
    { status: 0, stdout: "hello\n" },
    { status: 122, stderr: expect.stringContaining("refuses the principal ops") },
    { status: 122, stderr: expect.stringContaining("Give --credential") },
  ]);
});
