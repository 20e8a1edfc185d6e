/** A master that authenticates everything, and a cluster with something of each kind to hide. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Scheduler } from "../../src/client/index.js";
import { type Action, OBJECT_FIELDS } from "../../src/cluster/access/acls.js";
import type { TestCluster } from "../support/cluster.js";
import { JSON_TYPE, type Request, send } from "../support/http.js";
import { scalar, shellTask } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";

/** May do everything. */
export const ALLOWED = "ops";

/** May do everything but the one action, so a refusal shows that the right list was consulted. */
export const lacking = (action: Action) => `no-${action}`;

const ACTIONS = Object.keys(OBJECT_FIELDS) as Action[];

export const secretOf = (principal: string) => `secret-of-${principal}`;

export function signedBy(principal: string, request: Request, secret = secretOf(principal)): Request {
  const Authorization = `Basic ${Buffer.from(`${principal}:${secret}`).toString("base64")}`;
  return { ...request, headers: { ...request.headers, Authorization } };
}

export function post(path: string, body: unknown): Request {
  return { path, headers: { "Content-Type": JSON_TYPE }, body: JSON.stringify(body) };
}

/** A call, with its arguments in the field of its name. */
export function call(type: string, fields?: object): Request {
  return post("/api/v1", { type, [type.toLowerCase()]: fields });
}

export function startGuardedMaster(cluster: TestCluster) {
  const credentials = [ALLOWED, ...ACTIONS.map(lacking)].map((principal) => ({
    principal,
    secret: secretOf(principal),
  }));
  const rulesOf = (action: Action) => [
    { principals: { values: [lacking(action)] }, [OBJECT_FIELDS[action]]: { type: "NONE" } },
    { principals: { type: "ANY" }, [OBJECT_FIELDS[action]]: { type: "ANY" } },
  ];
  const acls = {
    permissive: false,
    ...Object.fromEntries(ACTIONS.map((action) => [action, rulesOf(action)])),
  };
  const saved = (name: string, content: unknown) => {
    writeFileSync(join(cluster.dir, name), JSON.stringify(content), { mode: 0o600 });
    return join(cluster.dir, name);
  };
  return cluster.startMaster({
    credentials: saved("credentials.json", { credentials }),
    acls: saved("acls.json", acls),
    authenticate_http_frameworks: true,
    http_framework_authenticators: "basic",
    authenticate_http_readonly: true,
    authenticate_http_readwrite: true,
    log_dir: join(cluster.dir, "logs"),
  });
}

export async function subscribe(cluster: TestCluster, name: string, role = "*"): Promise<Scheduler> {
  const scheduler = await Scheduler.subscribe({
    master: cluster.master.address,
    credential: { principal: ALLOWED, secret: secretOf(ALLOWED) },
    framework: { name, user: "alice", role, checkpoint: true, failover_timeout: 3600 },
    reconnect: false,
  });
  cluster.defer(() => scheduler.close());
  return scheduler;
}

/** A framework named `NAME-framework`, that runs `NAME-task` under `NAME-executor` and takes no more offers. */
export async function runFramework(cluster: TestCluster, name: string): Promise<Scheduler> {
  const scheduler = await subscribe(cluster, `${name}-framework`, "the-role");
  const resources = [scalar("cpus", 0.1), scalar("mem", 32)];
  const executor = { executor_id: { value: `${name}-executor` }, command: { value: "serve" }, resources };
  for await (const event of scheduler) {
    const [offer] = event.type === "OFFERS" ? (event.offers.offers ?? []) : [];
    if (offer) {
      await scheduler.call({ type: "SUPPRESS" });
      await scheduler.launch(offer, [
        shellTask(offer, `${name}-task`, "", { command: undefined, executor, resources }),
      ]);
    }
    if (event.type === "UPDATE" && event.update.status.state === "TASK_RUNNING") break;
  }
  return scheduler;
}

export const MACHINE = { hostname: "the-machine" };
export const SCHEDULE = {
  windows: [{ machine_ids: [MACHINE], unavailability: { start: { nanoseconds: 4e18 } } }],
};

export type Scene = Awaited<ReturnType<typeof setScene>>;

export async function setScene(cluster: TestCluster) {
  const { port } = await startGuardedMaster(cluster);
  const reserved = { ...scalar("cpus", 1), reservations: [{ type: "STATIC", role: "the-role" }] } as const;
  const resources = [scalar("cpus", 4), scalar("mem", 1024), scalar("disk", 1024), reserved];
  const agent = await cluster.startStockAgent({ resources });
  const { frameworkId } = await runFramework(cluster, "the");
  agent.sandboxes.write(frameworkId.value, "the-executor", "stdout", "hello");
  // The agent never ends its task, so this one stays REMOVING.
  await (await runFramework(cluster, "leaving")).teardown();
  await waitFor("the agent to be told", () =>
    agent.received.some(({ name }) => /ShutdownFramework/.test(name)),
  );
  for (const request of [
    call("UPDATE_WEIGHTS", { weight_infos: [{ role: "the-role", weight: 2 }] }),
    call("UPDATE_QUOTA", { quota_configs: [{ role: "the-role", limits: { cpus: { value: 100 } } }] }),
    call("UPDATE_MAINTENANCE_SCHEDULE", { schedule: SCHEDULE }),
  ]) {
    const { status, text } = await send(port, signedBy(ALLOWED, request));
    if (status !== 200) throw new Error(`${request.body} got ${status}: ${text}`);
  }
  const spares = [await subscribe(cluster, "spare"), await subscribe(cluster, "spare")];
  return { agentId: agent.id, frameworkId, spareFrameworkIds: spares.map(({ frameworkId }) => frameworkId) };
}
