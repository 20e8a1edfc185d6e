import { createLogger } from "../log/logger.js";
import { MASTER_FLAGS, parseMasterFlags } from "../master/flags.js";
import type { RunningMaster } from "../master/master.js";
import { startMaster } from "../master/master.js";
import { tuneEngine } from "../system/engine.js";
import type { Command } from "./command.js";
import { reloadOnHangUp } from "./reload.js";
import { daemonStopRequested } from "./signals.js";

const RELOADED = {
  credentials: "credentials",
  acls: "acls",
  rateLimits: "rate_limits",
  agentHttpCredential: "agent_http_credential",
  importCredential: "import_credential",
};

export const command: Command = {
  usage: "master --work_dir=PATH [FLAGS]",
  description:
    "Starts a master. Stopping it stops no task. SIGHUP reloads its credentials, rules, certificates and logging level.",
  example: "holdfast master --work_dir=/var/lib/holdfast --ip=10.0.0.5 --trusted_networks=10.0.0.0/24",
  flags: MASTER_FLAGS,

  async run(args) {
    const parse = () => parseMasterFlags(args, process.env);
    const { config, notices } = parse();
    const log = createLogger("master", config);
    for (const notice of notices) log.warn(notice);

    const stopping = daemonStopRequested();
    let master: RunningMaster | undefined;
    reloadOnHangUp(config, RELOADED, parse, log, () => master?.rulesChanged());
    tuneEngine();
    master = await startMaster(config, log);
    const signal = await Promise.race([stopping, master.done]);
    log.info({ signal }, "Stopping");
    await master.stop();
    log.flush();
    // The registry may prove to be gone only as it is closed.
    await master.done;
    return 0;
  },
};
