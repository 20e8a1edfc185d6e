/** An agent in a process that a test can kill. It prints its id once it is registered. */
import { parseFlags } from "../../flags/parse.js";
import { createLogger } from "../../log/logger.js";
import { startAgent } from "../agent.js";
import { AGENT_FLAGS } from "../flags.js";

const { config } = parseFlags(AGENT_FLAGS, process.argv.slice(2));
const agent = await startAgent(config, createLogger("agent", config));
console.log(await agent.registered);
await agent.done;
