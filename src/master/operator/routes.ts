import type { MasterContext } from "../context.js";
import type { App } from "../http/exchange.js";
import { ENDPOINTS } from "./endpoints/endpoints.js";
import { Reads } from "./output/reads.js";
import { serveCall } from "./v1/api.js";
import { Visit } from "./visit.js";

export function addOperatorRoutes(app: App, master: MasterContext): void {
  const reads = new Reads(master.log);
  // A scrape must not wait behind slow readers of the whole state.
  const scrapes = new Reads(master.log);
  for (const [path, serve] of Object.entries({ "/api/v1": serveCall, ...ENDPOINTS })) {
    app.all(path, (exchange) =>
      serve(new Visit(master, path.startsWith("/metrics") ? scrapes : reads, exchange)),
    );
  }
}
