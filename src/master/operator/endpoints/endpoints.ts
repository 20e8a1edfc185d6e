/** The endpoints that are older than the v1 API, and Holdfast's own. Those that only read take any method. */

import { agentIdOf, frameworkIdOf } from "../../../cluster/index.js";
import { ClusterStatus, Schedule } from "../../../wire/generated/maintenance.js";
import { MachineID, type Offer_Operation, Resource, WeightInfo } from "../../../wire/generated/mesos.js";
import { QuotaRequest, QuotaStatus } from "../../../wire/generated/quota.js";
import { fromJson } from "../../../wire/json.js";
import { HttpError, requireMethod } from "../../http/exchange.js";
import { PROMETHEUS_TYPE, prometheusText, snapshotJson } from "../../metrics/formats.js";
import { serveMetrics } from "../../metrics/scrape.js";
import type { Visit } from "../visit.js";
import { slavesJson } from "./agents.js";
import { type Endpoint, parameter, queryOf, read, readForm, readText, wrappingOf } from "./answers.js";
import { parseList, requiredValue } from "./forms.js";
import { frameworksJson } from "./frameworks.js";
import { OWN_ENDPOINTS, serveRedirect } from "./own.js";
import { removalsJson } from "./removals.js";
import { quotasInPieces, roleInPath, rolesJson } from "./roles.js";
import { stateJson } from "./state.js";
import { stateSummaryJson } from "./summary.js";
import { tasksJson } from "./tasks.js";
import { messageJson } from "./values.js";

export const ENDPOINTS: Readonly<Record<string, Endpoint>> = {
  ...OWN_ENDPOINTS,

  "/state": (visit) =>
    read(visit, {
      take: (snapshot) => snapshot.cluster(),
      show: (cluster, pacer) => stateJson(visit, cluster, pacer),
    }),

  "/state-summary": (visit) =>
    read(visit, {
      take: (snapshot) => snapshot.cluster(),
      show: (cluster, pacer) => stateSummaryJson(visit.master, cluster, pacer),
    }),

  "/slaves": (visit) =>
    read(visit, { take: (snapshot) => snapshot.agents(parameter(visit, "slave_id")), show: slavesJson }),

  "/frameworks": (visit) =>
    read(visit, {
      take: (snapshot) => snapshot.frameworks(parameter(visit, "framework_id")),
      show: frameworksJson,
    }),

  "/tasks": (visit) =>
    read(visit, {
      take: (snapshot) => snapshot.frameworks(parameter(visit, "framework_id")),
      show: (frameworks, pacer) => tasksJson(frameworks, queryOf(visit), pacer),
    }),

  "/roles": (visit) => read(visit, { take: (snapshot) => snapshot.roles(), show: rolesJson }),

  "/weights": async (visit) => {
    if (requireMethod(visit.exchange, "GET", "PUT") === "GET")
      return read(visit, { take: (snapshot) => snapshot.weights(), show: (weights) => weights });
    const weights = parseList(WeightInfo, "The body", await readText(visit, "PUT"));
    return visit.command({ type: "updateWeights", weights });
  },

  "/quota": async (visit) => {
    const method = requireMethod(visit.exchange, "GET", "POST", "DELETE");
    if (method === "POST")
      return visit.command({ type: "createQuota", request: fromJson(QuotaRequest, await readText(visit)) });
    if (method === "DELETE")
      return visit.command({ type: "removeQuota", role: roleInPath(visit.exchange.req.url) });
    return read(visit, { take: (snapshot) => snapshot.quotas(), show: quotasInPieces }, QuotaStatus);
  },

  "/teardown": (visit) => commandOnFramework(visit, "teardown"),

  "/reserve": (visit) =>
    operate(visit, (form) => {
      const source = form.has("source") ? resourcesIn(form, "source") : undefined;
      return { type: "RESERVE", reserve: { resources: resourcesIn(form, "resources"), source } };
    }),

  "/unreserve": (visit) =>
    operate(visit, (form) => ({
      type: "UNRESERVE",
      unreserve: { resources: resourcesIn(form, "resources") },
    })),

  "/create-volumes": (visit) =>
    operate(visit, (form) => ({ type: "CREATE", create: { volumes: resourcesIn(form, "volumes") } })),

  "/destroy-volumes": (visit) =>
    operate(visit, (form) => ({ type: "DESTROY", destroy: { volumes: resourcesIn(form, "volumes") } })),

  "/maintenance/schedule": async (visit) => {
    if (requireMethod(visit.exchange, "GET", "POST") === "POST")
      return visit.command({ type: "updateSchedule", schedule: fromJson(Schedule, await readText(visit)) });
    return read(visit, {
      take: (snapshot) => snapshot.maintenanceSchedule(),
      show: (schedule) => messageJson(Schedule, schedule),
    });
  },

  "/maintenance/status": (visit) => {
    requireMethod(visit.exchange, "GET");
    return read(visit, {
      take: (snapshot) => snapshot.maintenanceStatus(),
      show: (status) => messageJson(ClusterStatus, status),
    });
  },

  "/machine/down": (visit) => commandOnMachines(visit, "machinesDown"),

  "/machine/up": (visit) => commandOnMachines(visit, "machinesUp"),

  "/redirect": ({ exchange, master }) => serveRedirect(exchange, master.info),

  "/metrics/snapshot": (visit) => serveMetrics(visit, snapshotJson, wrappingOf(visit)),

  "/metrics": (visit) => serveMetrics(visit, prometheusText, { contentType: PROMETHEUS_TYPE }),

  "/holdfast/removals": (visit) =>
    read(visit, { take: (snapshot) => snapshot.removals(), show: removalsJson }),

  "/holdfast/tombstones/drop": (visit) => commandOnFramework(visit, "dropTombstone"),
};

async function commandOnFramework(visit: Visit, type: "teardown" | "dropTombstone"): Promise<Response> {
  const value = (await readForm(visit)).get("frameworkId");
  if (value === null) throw new HttpError(400, "'frameworkId' is missing. Send frameworkId=ID as the body.");
  return visit.command({ type, frameworkId: frameworkIdOf({ value }) });
}

async function commandOnMachines(visit: Visit, type: "machinesDown" | "machinesUp"): Promise<Response> {
  return visit.command({ type, machines: parseList(MachineID, "The body", await readText(visit)) });
}

async function operate(
  visit: Visit,
  operationIn: (form: URLSearchParams) => Offer_Operation,
): Promise<Response> {
  const form = await readForm(visit);
  const agentId = agentIdOf({ value: requiredValue(form, "slaveId") });
  return visit.command({ type: "operate", agentId, operation: operationIn(form) });
}

function resourcesIn(form: URLSearchParams, name: string): Resource[] {
  return parseList(Resource, `'${name}'`, requiredValue(form, name));
}
