import type { MasterContext } from "../context.js";
import { type App, respondWithText } from "../http/exchange.js";
import { ENDPOINTS, UNSUPPORTED_ENDPOINTS } from "./endpoints/endpoints.js";
import { Reads } from "./output/reads.js";
import { serveCall } from "./v1/api.js";
import { Visit } from "./visit.js";

export function addOperatorRoutes(app: App, master: MasterContext): void {
  const reads = new Reads(master.log);
  for (const [path, serve] of Object.entries({ "/api/v1": serveCall, ...ENDPOINTS })) {
    app.all(path, (exchange) => serve(new Visit(master, reads, exchange)));
  }
  for (const path of UNSUPPORTED_ENDPOINTS) {
    app.all(path, (exchange) => respondWithText(exchange, 501, `This master does not support ${path}.`));
  }
}
