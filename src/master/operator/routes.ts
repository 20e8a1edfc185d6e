import type { MasterContext } from "../context.js";
import type { App } from "../http/exchange.js";
import { ENDPOINTS } from "./endpoints/endpoints.js";
import { Reads } from "./output/reads.js";
import { REPORTS } from "./reports/routes.js";
import { serveCall } from "./v1/api.js";
import { Visit } from "./visit.js";

export function addOperatorRoutes(app: App, master: MasterContext): void {
  // Neither a scrape nor an operator must wait behind slow readers of the whole state.
  const [scrapes, reports, others] = [new Reads(master.log), new Reads(master.log), new Reads(master.log)];
  for (const [path, serve] of Object.entries({ "/api/v1": serveCall, ...ENDPOINTS, ...REPORTS })) {
    const reads = path.startsWith("/metrics") ? scrapes : path in REPORTS ? reports : others;
    app.all(path, (exchange) => serve(new Visit(master, reads, exchange)));
  }
}
