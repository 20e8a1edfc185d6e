// Runs one command through the npm client `mesos-framework`, and prints each state that its task reaches.
// Usage: node mesos-framework.mjs MASTER_PORT COMMAND. The client writes its log under the working directory.
import { createRequire } from "node:module";
import { userInfo } from "node:os";

const { Scheduler, Mesos } = createRequire(import.meta.url)("mesos-framework");
const [port, command] = process.argv.slice(2);

const scheduler = new Scheduler({
  masterUrl: "127.0.0.1",
  port,
  user: userInfo().username,
  frameworkName: "mesos-framework",
  // In seconds. Its default of 10 is shorter than the time between two heartbeats.
  masterConnectionTimeout: 120,
  logging: { level: "error" },
  tasks: {
    hello: {
      instances: 1,
      commandInfo: new (Mesos.getMesos().CommandInfo)(null, null, true, command),
      resources: { cpus: 0.1, mem: 32, ports: 1, disk: 0 },
    },
  },
});

scheduler.on("ready", () => scheduler.subscribe());
scheduler.on("update", (/** @type {{ status: { state: string } }} */ { status }) => {
  console.log(status.state);
  if (!["TASK_STARTING", "TASK_RUNNING"].includes(status.state)) process.exit(0);
});
scheduler.on("error", (/** @type {{ message: string }} */ error) => {
  console.error(error.message);
  process.exit(1);
});
