/** What every HTTP request passes before its route sees it. */
import { denial } from "../../cluster/access/denial.js";
import { lastHeader } from "../../wire/server.js";
import type { MasterContext } from "../context.js";
import { type Exchange, HttpError } from "../http/exchange.js";
import { basicPrincipal } from "./basic.js";
import { isFromForeignPage } from "./origin.js";
import type { Realm, RouteRule, Rule } from "./rules.js";

type Guarded = Pick<MasterContext, "config" | "info">;

const REALMS = {
  readonly: { name: "mesos-master-readonly", setting: "authenticateHttpReadonly" },
  readwrite: { name: "mesos-master-readwrite", setting: "authenticateHttpReadwrite" },
  frameworks: { name: "mesos-master-scheduler", setting: "authenticateHttpFrameworks" },
} as const;

/** Sets the exchange's `principal`, or throws the refusal. */
export function admit(master: Guarded, exchange: Exchange, { realm, changes, need }: RouteRule): void {
  // First, so that a foreign page cannot make the browser ask for a password.
  if (changes(exchange.env.incoming.method ?? "", new URL(exchange.req.url).searchParams))
    refuseForeignPage(master, exchange);
  exchange.set("principal", realm === "public" ? undefined : authenticate(master, exchange, realm));
  enforce(master, exchange, { changes: false, need });
}

/** Throws unless the rule lets an admitted request go on. */
export function enforce(master: Guarded, exchange: Exchange, { changes, need }: Rule): void {
  if (changes) refuseForeignPage(master, exchange);
  const problem = need && denial(master.config.acls, exchange.get("principal"), [need]);
  if (problem !== undefined) throw new HttpError(403, problem);
}

/** As in Mesos, a realm that is off has no principals, whatever a request carries. */
function authenticate({ config }: Guarded, { env }: Exchange, realm: Realm): string | undefined {
  const { name, setting } = REALMS[realm];
  if (!config[setting]) return undefined;
  const header = lastHeader(env.incoming, "authorization");
  const principal = config.credentials && basicPrincipal(header, config.credentials);
  if (principal !== undefined) return principal;
  const message =
    header === undefined
      ? "This master asks for a principal and its secret. Send them by HTTP Basic authentication."
      : "The principal or its secret is wrong. The master's --credentials lists those that it takes.";
  throw new HttpError(401, message, { "WWW-Authenticate": `Basic realm="${name}"` });
}

function refuseForeignPage({ config, info }: Guarded, { env: { incoming } }: Exchange): void {
  const own = { hostname: info.hostname ?? "", trustedOrigins: config.trustedOrigins ?? [] };
  if (!isFromForeignPage(incoming.method ?? "", incoming.headers, own)) return;
  throw new HttpError(
    403,
    "A browser may change the cluster only from the master's own pages, or those in --trusted_origins. Use curl.",
  );
}
