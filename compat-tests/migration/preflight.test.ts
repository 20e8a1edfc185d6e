import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { ANSWERS, mesosSaid, RecordedMesos } from "./recorded-mesos.js";

const withFlags = (flags) => ({
  "/flags": JSON.stringify({ flags: { ...mesosSaid("/flags").flags, ...flags } }),
});
const withAgents = (from, to) => ({ GET_AGENTS: JSON.parse(ANSWERS).GET_AGENTS.replace(from, to) });

async function preflight(mesos, args = [], prefix = []) {
  const command = [...prefix, ...HOLDFAST, "preflight", `--from=${mesos.address}`, "--json", ...args];
  const { status, stdout } = await new Program(command).result;
  return { status, ...JSON.parse(stdout) };
}

test("the command that it prints starts a master with Mesos's flags and rules, and it only reads", async ({
  cluster,
}) => {
  const mesos = await RecordedMesos.start(cluster);
  const workDir = join(cluster.dir, "master");
  const report = await preflight(mesos, ["--", `--work_dir=${workDir}`, `--port=${mesos.port}`]);
  expect(report).toMatchObject({ status: 0, blockers: [] });
  expect(report.differences.join("\n")).toMatch(
    /failover timeout under a minute.*: mesos-execute instance\./,
  );
  expect(report.unseen.join("\n")).toContain("does not say where these HTTP frameworks are");
  expect([...mesos.asked].filter((asked) => !/^GET[_ ]/.test(asked))).toEqual([]);

  await mesos.stop();
  const master = await cluster.startMaster({ port: mesos.port }, [
    ...HOLDFAST,
    ...report.command.slice(1).filter((word) => !/^--(ip|port|work_dir)=/.test(word)),
  ]);
  const { flags } = await master.get("/flags");
  expect(flags).toMatchObject({
    cluster: "prod",
    agent_ping_timeout: "20secs",
    offer_timeout: "5mins",
    trusted_networks: "127.0.0.0/8",
  });
  const ruleOf = (name) =>
    JSON.parse(report.command.find((word) => word.startsWith(`--${name}=`)).slice(name.length + 3));
  expect(ruleOf("acls").register_frameworks.principals.values).toEqual(["ops", 'dév "x"']);
  expect(ruleOf("rate_limits").limits).toEqual([
    { principal: "ops", qps: 5.5, capacity: 100 },
    { principal: "web" },
  ]);
  const body = '[{"role":"web","weight":2}]';
  expect((await send(master.port, { method: "PUT", path: "/weights", body })).status).toBe(403);
});

test("the trusted networks are those of the agents", async ({ cluster }) => {
  const GET_AGENTS = JSON.parse(ANSWERS)
    .GET_AGENTS.replace("@127.0.0.1", "@10.1.2.3")
    .replace("@127.0.0.1", "@192.0.2.7");
  const { command } = await preflight(await RecordedMesos.start(cluster, { GET_AGENTS }));
  expect(command).toContain("--trusted_networks=10.1.2.0/24,127.0.0.0/8,192.0.2.7/32");
});

test.for([
  ["a module", withFlags({ modules: '{"libraries":[]}' }), /--modules/],
  ["another allocator", withFlags({ allocator: "custom" }), /--allocator/],
  ["an old agent", withAgents('"version":"1.12.0"', '"version":"0.28.2"'), /Upgrade drained\./],
  ["hidden flags", { "/flags": 403 }, /view_flags/],
])("%s is a blocker", async ([, changes, message], { cluster }) => {
  const report = await preflight(await RecordedMesos.start(cluster, changes));
  expect(report).toMatchObject({ status: 7, blockers: [expect.stringMatching(message)] });
});

test("a file is checked where it can be read, and named where it cannot", async ({ cluster }) => {
  const [acls, credentials] = [join(cluster.dir, "acls.json"), join(cluster.dir, "elsewhere")];
  writeFileSync(acls, '{"run_task": []}');
  const mesos = await RecordedMesos.start(cluster, withFlags({ credentials, authenticate_agents: "true" }));
  const report = await preflight(mesos, ["--", `--acls=${acls}`]);
  expect(report).toMatchObject({ status: 7, blockers: [expect.stringContaining("run_task")] });
  expect(report.unseen).toContain(`The file of --credentials, ${credentials}, cannot be read from here.`);
});

test("too few open files are a blocker", async ({ cluster }) => {
  const report = await preflight(await RecordedMesos.start(cluster), [], ["prlimit", "--nofile=200"]);
  expect(report.blockers).toEqual([expect.stringContaining("The limit on open files is 200 here")]);
});
