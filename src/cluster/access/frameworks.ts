/** Who a framework is, and what it may do. As in Mesos, the ACLs go by the principal in its `FrameworkInfo`. */
import type { FrameworkInfo, TaskInfo } from "../../wire/generated/mesos.js";
import type { Call_Subscribe } from "../../wire/generated/scheduler.js";
import type { State } from "../state.js";
import { type Problem, quote } from "../validation/problem.js";
import { denial } from "./denial.js";
import { needsOfFramework, needsOfTasks } from "./needs.js";

/** A scheduler that authenticated and names no principal is taken to mean its own. */
export function withPrincipal(request: Call_Subscribe, authenticated: string | undefined): Call_Subscribe {
  const { framework_info: info } = request;
  if (authenticated === undefined || info.principal !== undefined) return request;
  return { ...request, framework_info: { ...info, principal: authenticated } };
}

export function checkPrincipal(info: FrameworkInfo, authenticated: string | undefined): Problem {
  if (authenticated === undefined || authenticated === info.principal) return undefined;
  return `The caller authenticated as ${quote(authenticated)}, which is not the framework's 'principal'`;
}

export function checkMayRegister({ config: { acls } }: State, info: FrameworkInfo): Problem {
  const needs = needsOfFramework(info);
  if (needs.length > 0 || (acls?.permissive ?? true)) return denial(acls, info.principal, needs);
  return "Not authorized: the master's --acls are not permissive, so a framework must have a role";
}

export function checkMayRun({ config }: State, info: FrameworkInfo, tasks: readonly TaskInfo[]): Problem {
  return config.acls && denial(config.acls, info.principal, needsOfTasks(tasks, info));
}
