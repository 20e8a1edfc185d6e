/** The endpoints that are about this process, so that a standby answers them too. */

import { availableParallelism, freemem, loadavg, totalmem } from "node:os";
import type { MasterInfo } from "../../../wire/generated/mesos.js";
import { type Exchange, HttpError, respond } from "../../http/exchange.js";
import { serveHelp } from "../../http/help.js";
import { servedFiles } from "../log-file.js";
import type { OwnVisit } from "../visit.js";
import { answer } from "./answers.js";
import { browseJson, download, readJson, toggleLogging } from "./log.js";
import { VERSION_JSON } from "./state.js";

export const OWN_ENDPOINTS: Readonly<Record<string, (visit: OwnVisit) => Response | Promise<Response>>> = {
  "/health": ({ exchange, master }) => {
    const progress = master.standing().recoveryProgress;
    // On a new connection, the caller's next request waits for the recovery, and is not refused.
    const headers = { "Content-Type": "text/plain", Connection: "close" };
    return progress ? respond(exchange, 200, headers, `Recovering: ${progress}.\n`) : respond(exchange, 200);
  },
  "/help": ({ exchange }) => serveHelp(exchange),
  "/version": (visit) => answer(visit, VERSION_JSON),
  "/flags": (visit) => answer(visit, { flags: visit.master.config.flags }),
  "/logging/toggle": toggleLogging,
  "/files/browse": (visit) => answer(visit, browseJson(visit)),
  "/files/read": async (visit) => answer(visit, await readJson(visit)),
  "/files/download": download,
  "/files/debug": (visit) => answer(visit, servedFiles(visit.master.config)),
  "/system/stats.json": (visit) => {
    const [avg_load_1min, avg_load_5min, avg_load_15min] = loadavg();
    const sizes = {
      cpus_total: availableParallelism(),
      mem_total_bytes: totalmem(),
      mem_free_bytes: freemem(),
    };
    return answer(visit, { avg_load_1min, avg_load_5min, avg_load_15min, ...sizes });
  },
};

export function serveRedirect(exchange: Exchange, leader: MasterInfo): Response {
  // A client that put its own path after this one would be sent back here for ever.
  if (!/\/redirect\/*$/.test(new URL(exchange.req.url).pathname))
    throw new HttpError(404, "/redirect takes no further path. Add it to the address that it gives.");
  return respond(exchange, 307, { Location: locationOf(leader) });
}

export function locationOf({ hostname, address, port }: MasterInfo): string {
  return `//${hostname ?? address?.ip}:${port}`;
}
