import type { MasterConfig } from "../flags.js";

/** Each way in, by the flag that closes it. */
const ENTRANCES = {
  authenticate_http_readwrite: "change the cluster",
  authenticate_http_readonly: "read its state",
  authenticate_http_frameworks: "run tasks over HTTP",
  authenticate_frameworks: "run tasks as a v0 framework",
  authenticate_agents: "join as an agent",
};

/** What to tell an operator whose master can be reached from other machines without authenticating. */
export function exposureWarning(bindIp: string, { flags }: Pick<MasterConfig, "flags">): string | undefined {
  const open = Object.entries(ENTRANCES).filter(([flag]) => flags[flag] !== "true");
  if (bindIp.startsWith("127.") || open.length === 0) return undefined;
  const deeds = new Intl.ListFormat("en").format(open.map(([, deed]) => deed));
  const cures = open.map(([flag]) => `--${flag}`).join(" ");
  return `Listening on ${bindIp} with no authentication needed to ${deeds}. Use --ip=127.0.0.1, or --credentials with ${cures}.`;
}
