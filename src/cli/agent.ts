import { startAgent } from "../agent/agent.js";
import { AGENT_FLAGS } from "../agent/flags.js";
import { parseFlags } from "../flags/parse.js";
import { createLogger } from "../log/logger.js";
import type { Command } from "./command.js";
import { reloadOnHangUp } from "./reload.js";
import { daemonStopRequested } from "./signals.js";

export const command: Command = {
  usage: "agent --master=HOST:PORT --work_dir=PATH [FLAGS]",
  description: [
    "Starts an agent that runs tasks as plain processes. After Ctrl-C or SIGTERM those of checkpointing",
    "frameworks run on, for the next start to find. SIGUSR1 stops them all, and the agent leaves.",
    "To manage a running one, see holdfast agent drain, agent reactivate and agent gone.",
  ].join("\n"),
  example: "holdfast agent --master=10.0.0.5:5050 --work_dir=/var/lib/holdfast-agent",
  flags: AGENT_FLAGS,

  async run(args) {
    const parse = () => parseFlags(AGENT_FLAGS, args, process.env);
    const { config, notices } = parse();
    const log = createLogger("agent", config);
    for (const notice of notices) log.warn(notice);

    const stopping = daemonStopRequested();
    reloadOnHangUp(config, { credential: "credential" }, parse, log);
    const leaving = new Promise<"SIGUSR1">((resolve) => process.on("SIGUSR1", () => resolve("SIGUSR1")));
    const agent = await startAgent(config, log);
    const signal = await Promise.race([stopping, leaving, agent.done]);
    log.info({ signal }, "Stopping");
    await (signal === "SIGUSR1" ? agent.leave() : agent.stop({ killTasks: false }));
    log.flush();
    return 0;
  },
};
