/** `/help` */

import { getOrAdd } from "../../collections/sets.js";
import { stringifyJson } from "../../wire/json.js";
import { MediaType } from "../../wire/media.js";
import { type Exchange, HttpError, parametersOf, respond, respondWithText } from "./exchange.js";
import { fullPath } from "./paths.js";

/** Every route but the files of web pages. */
export const HELP: Readonly<Record<string, string>> = {
  "/api/v1": "POST a call of the operator API, in JSON or protobuf.",
  "/api/v1/scheduler": "POST a call of the scheduler API, in JSON or protobuf.",
  "/console": "The web console.",
  "/create-volumes": "POST the form slaveId=ID&volumes=JSON, to make persistent volumes on reserved disk.",
  "/destroy-volumes": "POST the form slaveId=ID&volumes=JSON, to destroy persistent volumes.",
  "/files/browse": "Lists what is under ?path=. The only file is /master/log.",
  "/files/debug": "Each name that is served, and its file.",
  "/files/download": "The whole of ?path=/master/log.",
  "/files/read": "A part of ?path=/master/log, by offset= and length=.",
  "/flags": "The master's flags.",
  "/frameworks": "Frameworks with their tasks, or the one with ?framework_id=.",
  "/health": "200, for as long as the master runs.",
  "/help": "This list, or with a path after it, that part of it. ?format=json gives JSON.",
  "/holdfast/agents": "A page of agents, in any state.",
  "/holdfast/awaited": "A page of the agents that a removal waits for.",
  "/holdfast/files": "The files in a directory of a task's sandbox.",
  "/holdfast/frameworks": "A page of frameworks, in any state.",
  "/holdfast/hand-over": "POST, to refuse changes to the settings for 10 s. holdfast export does so.",
  "/holdfast/held": "The orders from a backup or an import that wait for an operator.",
  "/holdfast/held/carry-out": "POST, to carry out held orders.",
  "/holdfast/held/discard": "POST, to discard held orders.",
  "/holdfast/history": "A page of the timeline of a task, a framework, an agent or the cluster.",
  "/holdfast/logs": "A part of a task's stdout, or of another file in its sandbox.",
  "/holdfast/maintenance": "A page of scheduled machines, with their agents and answers.",
  "/holdfast/maintenance/amend": "POST, to change the windows of some machines and keep the rest.",
  "/holdfast/overview": "The cluster's totals.",
  "/holdfast/removals": "The frameworks that are being removed, and what each waits for.",
  "/holdfast/reservations": "A page of reservations and volumes.",
  "/holdfast/sign-in": "Has a browser ask for a password.",
  "/holdfast/sign-out": "POST, to have a browser forget its password.",
  "/holdfast/tasks": "A page of tasks.",
  "/holdfast/tasks/kill": "POST, to kill one task.",
  "/holdfast/tombstones/drop": "POST the form frameworkId=ID, to let a removed framework's id be used again.",
  "/holdfast/usage": "How resources were divided over the last hour.",
  "/holdfast/viewer": "Who is asking, and what the ACLs allow them.",
  "/holdfast/why": "Why ?framework_id= is or is not getting offers.",
  "/logging/toggle": "The logging level. ?level=1&duration=5mins turns on debug lines for that long.",
  "/machine/down": "POST a JSON list of scheduled machines, to shut their agents down.",
  "/machine/up": "POST a JSON list of machines that are down, to end their maintenance.",
  "/maintenance/schedule": "GET the maintenance schedule, or POST a new one in JSON.",
  "/maintenance/status": "The machines that are draining or down.",
  "/metrics": "Metrics for Prometheus.",
  "/metrics/snapshot": "Metrics in JSON, under Mesos's names.",
  "/quota": "GET all quota, POST a role's in JSON, or DELETE /quota/ROLE.",
  "/redirect": "307, to the leading master.",
  "/reserve": "POST the form slaveId=ID&resources=JSON, to reserve resources.",
  "/roles": "Roles, with their weights, quota and use.",
  "/slaves": "Agents, or the one with ?slave_id=.",
  "/state": "Agents, frameworks and tasks.",
  "/state-summary": "Agents and frameworks, with counts of their tasks.",
  "/system/stats.json": "The load, processors and memory of the master's machine.",
  "/tasks": "Tasks, by ?framework_id=, task_id=, order=, offset= and limit=, which is 100 unless given.",
  "/teardown": "POST the form frameworkId=ID, to remove a framework and stop its tasks.",
  "/unreserve": "POST the form slaveId=ID&resources=JSON, to free reserved resources.",
  "/version": "The version of Mesos that this master behaves as, and Holdfast's own.",
  "/weights": "GET the roles' weights, or PUT a JSON list of new ones.",
};

/** Mesos lists each endpoint under the actor that has it. These have their own, and `master` has the rest. */
const ACTOR = /^\/(files|help|logging|metrics|system|version)(?=\/|$)/;

export function serveHelp(exchange: Exchange): Response {
  const topic = fullPath(fullPath(new URL(exchange.req.url).pathname).slice("/help".length));
  const chosen = Object.entries(HELP).filter(
    ([route]) => topic === "/" || `${route}/`.startsWith(`${topic}/`),
  );
  if (chosen.length === 0) throw new HttpError(400, "There is no such endpoint. /help lists them.");
  if (parametersOf(exchange).get("format") !== "json")
    return respondWithText(
      exchange,
      200,
      chosen.map(([route, text]) => `${route.padEnd(27)}${text}\n`).join(""),
    );
  const byActor = new Map<string, { name: string; text: string }[]>();
  for (const [route, text] of chosen)
    getOrAdd(byActor, ACTOR.exec(route)?.[1] ?? "master", () => []).push({
      name: route.replace(ACTOR, "") || "/",
      text,
    });
  const processes = Array.from(byActor, ([id, endpoints]) => ({ id, endpoints }));
  return respond(exchange, 200, { "Content-Type": MediaType.json }, stringifyJson({ processes }));
}
