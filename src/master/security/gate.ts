/** What every HTTP request passes before its route sees it. */

import { denial } from "../../cluster/index.js";
import { isOwnName, type OwnPages, refusalOfName } from "../../wire/browsers.js";
import { untrusted } from "../../wire/networks.js";
import { type Connection, connectionOf, lastHeader } from "../../wire/server.js";
import type { ProcessContext } from "../context.js";
import type { MasterConfig } from "../flags.js";
import { type Exchange, HttpError, parametersOf, requireMethod } from "../http/exchange.js";
import { basicClaim, basicPrincipal } from "./basic.js";
import { aclsForLog } from "./log-access.js";
import { isFromForeignPage } from "./origin.js";
import type { RouteRule, Rule } from "./rules.js";

type GuardedRealm = Exclude<RouteRule["realm"], "open">;

const REALMS = {
  readonly: { name: "mesos-master-readonly", setting: "authenticateHttpReadonly" },
  readwrite: { name: "mesos-master-readwrite", setting: "authenticateHttpReadwrite" },
  frameworks: { name: "mesos-master-scheduler", setting: "authenticateHttpFrameworks" },
} as const;

/** What a browser sends once it has signed out. */
const NOBODY = `Basic ${btoa("signed-out:signed-out")}`;

/** Sets the exchange's `principal`, or throws the refusal. */
export function admit(master: ProcessContext, exchange: Exchange, { realm, changes, need }: RouteRule): void {
  if (realm === "open") return;
  // Pages come first, so that a foreign one cannot make the browser ask for a password.
  refuseForeignName(master, exchange);
  if (changes(exchange.env.incoming.method ?? "", parametersOf(exchange)))
    refuseForeignPage(master, exchange);
  exchange.set("principal", authenticate(master, exchange, realm));
  enforce(master, exchange, { changes: false, need });
}

/** Throws unless the rule lets an admitted request go on. */
export function enforce(master: ProcessContext, exchange: Exchange, { changes, need }: Rule): void {
  if (changes) refuseForeignPage(master, exchange);
  if (!need) return;
  const [{ acls }, principal] = [master.config, exchange.get("principal")];
  const problem = denial(
    need.action === "access_mesos_logs" ? aclsForLog(acls, principal) : acls,
    principal,
    [need],
  );
  if (problem !== undefined) throw new HttpError(403, problem);
}

/**
 * Who is calling, or nothing for a caller that must be refused. As in Mesos, a realm that is off has no principals,
 * whatever a request carries. For a connection that is not trusted, no realm is off.
 */
export function identify(
  config: MasterConfig,
  realm: GuardedRealm,
  { isTrusted }: Connection,
  authorization: string | undefined,
): { readonly principal?: string } | undefined {
  if (isTrusted && (realm === "public" || !config[REALMS[realm].setting])) return {};
  const principal = config.credentials && basicPrincipal(authorization, config.credentials);
  return principal === undefined ? undefined : { principal };
}

/** The same for a request, and a wrong password is noted. */
export function callerOf(
  master: ProcessContext,
  { env }: Exchange,
  realm: GuardedRealm,
): ReturnType<typeof identify> {
  const header = lastHeader(env.incoming, "authorization");
  const connection = connectionOf(env.incoming);
  const caller = identify(master.config, realm, connection, header);
  if (!caller && header !== undefined && header !== NOBODY)
    master.wrongSecrets.note("basic", basicClaim(header)?.principal ?? "", connection.remoteAddress);
  return caller;
}

function authenticate(master: ProcessContext, exchange: Exchange, realm: GuardedRealm): string | undefined {
  const caller = callerOf(master, exchange, realm);
  if (caller) return caller.principal;

  const { config, log } = master;
  const header = lastHeader(exchange.env.incoming, "authorization");
  const { remoteAddress } = connectionOf(exchange.env.incoming);
  const outside = untrusted(remoteAddress, "master");
  // The console's page and a standby's redirect lead on to the other realms.
  const realms = realm === "public" ? Object.values(REALMS) : [REALMS[realm]];
  const asking = realms.find(({ setting }) => config[setting]);
  const problem =
    header === undefined
      ? "This master asks for a principal and its secret. Send them by HTTP Basic authentication."
      : "The principal or its secret is wrong. The master's --credentials lists those that it takes.";
  if (asking) {
    const message = realm === "public" ? `${outside}. ${problem}` : problem;
    throw new HttpError(401, message, { "WWW-Authenticate": `Basic realm="${asking.name}"` });
  }
  log.warn({ remoteAddress }, `Refused a request: ${outside}`);
  const cure = config.credentials ? ", or authenticate with one of its --credentials" : "";
  throw new HttpError(403, `${outside}. Add its network there${cure}.`);
}

/**
 * A browser keeps a password until another is accepted in its realm. So this asks for one, and accepts only that of
 * nobody, which opens nothing else.
 */
export function signOut(master: ProcessContext, exchange: Exchange, realm: string | null): void {
  const { authenticateHttpReadonly, authenticateHttpReadwrite } = master.config;
  if (!authenticateHttpReadonly && !authenticateHttpReadwrite) authenticate(master, exchange, "public");
  requireMethod(exchange, "POST");
  refuseForeignName(master, exchange);
  refuseForeignPage(master, exchange);
  if (lastHeader(exchange.env.incoming, "authorization") === NOBODY) return;
  const { name } = REALMS[realm === "readonly" ? realm : "readwrite"];
  throw new HttpError(401, "Send signed-out as the principal and as its secret.", {
    "WWW-Authenticate": `Basic realm="${name}"`,
  });
}

function ownPages({ config: { trustedOrigins = [], corsOrigins = [] }, info }: ProcessContext): OwnPages {
  return { hostname: info.hostname ?? "", trustedOrigins: [...trustedOrigins, ...corsOrigins] };
}

/** Whether one of the master's own pages asked for a script. A stranger's page can hide its address, but not give another. */
export function isFromOwnPage(master: ProcessContext, { env: { incoming } }: Exchange): boolean {
  const { referer = "", host } = incoming.headers;
  if (!URL.canParse(referer)) return false;
  const page = new URL(referer);
  const { hostname, address, port } = master.info;
  const ownHosts = [hostname, address?.ip, "localhost"].map((name) => `${name}:${port}`.toLowerCase());
  const isSameHost = page.host === host && isOwnName(host, ownPages(master));
  return isSameHost || ownHosts.includes(page.host) || ownPages(master).trustedOrigins.includes(page.origin);
}

function refuseForeignName(master: ProcessContext, { env: { incoming } }: Exchange): void {
  const refusal = refusalOfName(incoming.method ?? "", incoming.headers, ownPages(master));
  if (refusal === undefined) return;
  master.log.warn({ remoteAddress: connectionOf(incoming).remoteAddress }, `Refused a page: ${refusal}`);
  throw new HttpError(403, refusal);
}

function refuseForeignPage(master: ProcessContext, { env: { incoming } }: Exchange): void {
  if (!isFromForeignPage(incoming.method ?? "", incoming.headers, ownPages(master))) return;
  throw new HttpError(
    403,
    "A browser may change the cluster only from the master's own pages, or those in --trusted_origins. Use curl.",
  );
}
