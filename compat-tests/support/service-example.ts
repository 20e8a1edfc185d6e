/** Checks of the examples, once they are copied into a project that has installed the package. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { Program, succeed } from "../../src/cli/testing/program.js";
import { Operator } from "../../src/client/index.js";
import { timeInfo } from "../../src/wire/meanings.js";
import type { TestCluster } from "./cluster.js";
import { LOOPBACK } from "./ports.js";
import { waitFor } from "./wait.js";

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));

/** Notes its start in its volume, and serves the list of those. Version `bad` exits instead. */
const SERVER = `
const fs = require("node:fs");
if (process.argv[2] === "bad") process.exit(1);
fs.appendFileSync("data/starts", process.argv[2] + " ");
const serve = (_, response) => response.end(fs.readFileSync("data/starts"));
require("node:http").createServer(serve).listen(process.env.PORT, "${LOOPBACK}");
`;

/** Without `skipLibCheck`, so that a type which the package lacks is an error. */
export async function expectExamplesTypeCheck(project: string): Promise<void> {
  const flags = "--noEmit --strict --allowJs --checkJs --module nodenext --lib es2023 --types node".split(
    " ",
  );
  const tsc = [join(MODULES, ".bin/tsc"), ...flags, "--typeRoots", join(MODULES, "@types")];
  await succeed([...tsc, "service.mjs", "batch.mjs"], { cwd: project });
}

export async function expectServiceSurvives(project: string, cluster: TestCluster): Promise<void> {
  const master = await cluster.startMaster({ allocation_interval: "50ms" });
  const operator = new Operator({ master: master.address });
  const ports = { one: await cluster.reservePort(), two: await cluster.reservePort() };
  await Promise.all(
    Object.entries(ports).map(([hostname, port]) =>
      cluster.startAgent({
        hostname,
        resources: `cpus:1;mem:256;disk:128;ports:[${port}-${port}]`,
        registration_backoff_factor: "10ms",
      }),
    ),
  );
  const server = join(project, "server.cjs");
  writeFileSync(server, SERVER);
  const start = (version: string) =>
    new Program([process.execPath, "service.mjs", `exec '${process.execPath}' '${server}' ${version}`], {
      cwd: project,
      env: { MESOS_MASTER: master.address },
    });
  const crash = (program: Program) => {
    program.child.kill("SIGKILL");
    return program.result;
  };
  const pages = () =>
    Promise.all(Object.values(ports).map(async (port) => (await fetch(`http://${LOOPBACK}:${port}`)).text()));
  const healthy = (times: number) => new RegExp(`(is healthy[^]*){${times}}`);

  // The scheduler that is running finds both tasks again.
  let service = start("v1");
  await service.says(healthy(2));
  await master.restart();
  await service.says(healthy(4));
  expect(await pages()).toEqual(["v1 ", "v1 "]);

  // So does its successor, which stops at the first instance that a bad command breaks.
  await crash(service);
  service = start("bad");
  await service.says(/web-0 is TASK_FAILED/);
  expect((await crash(service)).stdout).not.toContain("web-1 is TASK_KILLED");

  // Spares the test the example's pause after a failure.
  const file = join(project, "service.json");
  writeFileSync(file, readFileSync(file, "utf8").replace(/(?<="notBeforeMs": )\d+/, "0"));
  service = start("v2");
  await service.says(/web-0 is healthy[\s\S]*web-1 is TASK_KILLED[\s\S]*web-1 is healthy/);
  expect(await pages()).toEqual(["v1 v2 ", "v1 v2 "]);

  // Both machines are due at once, and only one may go.
  const machine_ids = Object.keys(ports).map((hostname) => ({ hostname, ip: LOOPBACK }));
  const windows = [{ machine_ids, unavailability: { start: timeInfo(Date.now()) } }];
  const schedule = (schedule: object) =>
    operator.call({ type: "UPDATE_MAINTENANCE_SCHEDULE", update_maintenance_schedule: { schedule } });
  await schedule({ windows });
  await waitFor("one instance to make way, and the other to refuse", async () => {
    const { rows } = await operator.maintenance();
    const hasDeclined = rows.some(({ answers }) => answers?.declined.length === 1);
    return hasDeclined && (await operator.tasks({ state: "LIVE" })).total === 1;
  });
  const healthySoFar = service.stdout.split("is healthy").length - 1;
  await schedule({});
  await service.says(healthy(healthySoFar + 1));
  expect((await pages()).sort()).toEqual(["v1 v2 ", "v1 v2 v2 "]);
  expect((await operator.frameworks()).rows).toMatchObject([{ name: "web", live_tasks: 2 }]);
  expect((await crash(service)).stderr).toBe("");
}
