/** The endpoints that explain the cluster, and that the command line and the console are built on. */

import { agentIdOf, frameworkIdOf, taskIdOf } from "../../../cluster/index.js";
import { ScheduleAmendment } from "../../../wire/generated/holdfast.js";
import { fromJson } from "../../../wire/json.js";
import { requireMethod } from "../../http/exchange.js";
import { signOut } from "../../security/gate.js";
import { answer, type Endpoint, queryOf, read, readForm, readText } from "../endpoints/answers.js";
import { requiredValue } from "../endpoints/forms.js";
import { agentsReport } from "./agents.js";
import { awaitedReport } from "./awaited.js";
import { frameworksReport } from "./frameworks.js";
import { decideHeld, heldReport } from "./held.js";
import { historyReport } from "./history.js";
import { maintenanceReport } from "./maintenance.js";
import { overviewReport } from "./overview.js";
import { reservationsReport } from "./reservations.js";
import { runIn } from "./runs.js";
import { listFiles, readLog } from "./sandbox.js";
import { tasksReport } from "./tasks.js";
import { viewerOf } from "./viewer.js";
import { whyReport } from "./why.js";

export const REPORTS: Readonly<Record<string, Endpoint>> = {
  "/holdfast/overview": (visit) => read(visit, overviewReport(visit.master)),
  "/holdfast/agents": (visit) => read(visit, agentsReport(queryOf(visit), visit.sight)),
  "/holdfast/frameworks": (visit) => read(visit, frameworksReport(queryOf(visit))),
  "/holdfast/tasks": (visit) => read(visit, tasksReport(queryOf(visit))),
  "/holdfast/awaited": (visit) => read(visit, awaitedReport(queryOf(visit), visit.sight)),
  "/holdfast/held": (visit) => read(visit, heldReport(queryOf(visit), visit)),
  "/holdfast/reservations": (visit) => read(visit, reservationsReport(queryOf(visit), visit.sight)),
  "/holdfast/history": (visit) => read(visit, historyReport(queryOf(visit))),
  "/holdfast/maintenance": (visit) => read(visit, maintenanceReport(queryOf(visit), visit.sight)),
  "/holdfast/usage": (visit) => answer(visit, visit.master.usage.series()),
  "/holdfast/viewer": async (visit) => answer(visit, await viewerOf(visit)),
  // Its rule makes a browser ask for the password that changes need.
  "/holdfast/sign-in": (visit) => answer(visit, {}),
  "/holdfast/sign-out": (visit) => {
    signOut(visit.master, visit.exchange, queryOf(visit).get("realm"));
    return answer(visit, {});
  },
  "/holdfast/why": (visit) => read(visit, whyReport(queryOf(visit), visit)),
  "/holdfast/logs": async (visit) => answer(visit, await readLog(queryOf(visit), visit)),
  "/holdfast/files": async (visit) => answer(visit, await listFiles(queryOf(visit), visit)),

  "/holdfast/held/carry-out": decideHeld("carry-out"),
  "/holdfast/held/discard": decideHeld("discard"),
  "/holdfast/hand-over": (visit) => {
    requireMethod(visit.exchange, "POST");
    return visit.command({ type: "handOver" });
  },
  "/holdfast/maintenance/amend": async (visit) => {
    const amendment = fromJson(ScheduleAmendment, await readText(visit));
    return visit.command({ type: "amendSchedule", amendment });
  },
  "/holdfast/tasks/kill": async (visit) => {
    const form = await readForm(visit);
    const agentId = form.get("agentId");
    return visit.command({
      type: "killTask",
      frameworkId: frameworkIdOf({ value: requiredValue(form, "frameworkId") }),
      taskId: taskIdOf({ value: requiredValue(form, "taskId") }),
      agentId: agentId === null ? undefined : agentIdOf({ value: agentId }),
      run: runIn(form),
    });
  },
};
