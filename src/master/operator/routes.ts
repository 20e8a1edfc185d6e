import type { MasterContext } from "../context.js";
import { type App, respond } from "../http/exchange.js";

export function addOperatorRoutes(app: App, _context: MasterContext): void {
  app.all("/health", (exchange) => respond(exchange, 200));
}
