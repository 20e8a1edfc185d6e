import type { FrameworkInfo } from "../../../wire/generated/mesos.js";
import type { Call_UpdateFramework, OfferConstraints } from "../../../wire/generated/scheduler.js";
import { NO_PID } from "../../../wire/libprocess/pid.js";
import { fixed } from "../../../wire/protobuf.js";
import { denial } from "../../access/acls.js";
import { needsOfFramework } from "../../access/needs.js";
import { type CompiledConstraints, compileConstraints } from "../../allocator/constraints.js";
import { frameworkIdOf } from "../../ids.js";
import { DONE, type Outcome, refuse } from "../../inputs.js";
import { isTornDown, settingsChanged } from "../../model/framework.js";
import type { Agent, Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import {
  rolesOf,
  sameFrameworkInfo,
  validateFrameworkInfo,
  validateFrameworkUpdate,
  validateNamedRoles,
} from "../../validation/framework.js";
import { firstProblem, type Problem } from "../../validation/problem.js";
import { checkListed } from "../../validation/role.js";
import { SIZE_PER_EFFORT, sizeOfFixed } from "../../validation/size.js";
import { sendWhenListening } from "../agents/link.js";
import { soon } from "../backlog.js";
import { withdrawOffers } from "../offers/rescind.js";

export interface Settings {
  readonly info: FrameworkInfo;
  readonly suppressedRoles: ReadonlySet<string>;
  readonly constraints: OfferConstraints | undefined;
  readonly compiled: CompiledConstraints | undefined;
}

/** The settings, ready to apply, or why they are refused. A SUBSCRIBE carries the same ones. */
export function checkSettings(state: State, requested: Call_UpdateFramework): Settings | string {
  const { framework_info: info, suppressed_roles: suppressed, offer_constraints: constraints } = requested;
  const roles = rolesOf(info);
  const problem =
    validateFrameworkInfo(info, info.id && state.frameworks.get(frameworkIdOf(info.id))?.info) ??
    checkAgainstFlags(state, info, roles) ??
    validateNamedRoles(roles, requested);
  if (problem !== undefined) return problem;
  const compiled = constraints && compile(state, constraints);
  if (typeof compiled === "string") return compiled;
  return { info, suppressedRoles: new Set(suppressed), constraints, compiled };
}

function compile({ config }: State, constraints: OfferConstraints): CompiledConstraints | string {
  return compileConstraints(constraints, config.offerConstraintsMaxProgramSize);
}

function checkAgainstFlags({ config }: State, info: FrameworkInfo, roles: string[]): string | undefined {
  const unlisted = firstProblem(roles, (role) => checkListed(config, role));
  if (unlisted !== undefined) return unlisted;
  if (info.user === "root" && !config.rootSubmissions) {
    return "'framework_info.user' is root, which the master's --no-root_submissions forbids. Use another user";
  }
  return undefined;
}

/** As in Mesos, the ACLs go by the principal in the `FrameworkInfo`. */
export function checkMayRegister({ config: { acls } }: State, info: FrameworkInfo): Problem {
  const needs = needsOfFramework(info);
  if (needs.length > 0 || (acls?.permissive ?? true)) return denial(acls, info.principal, needs);
  return "Not authorized: the master's --acls are not permissive, so a framework must have a role";
}

export function applySettings(state: State, framework: Framework, settings: Settings): void {
  settingsChanged(state, framework, settings.info, settings.constraints);
  const roles = rolesOf(framework.info);
  const inLostRoles = [...framework.offers].filter(({ allocation }) => !roles.includes(allocation.role));
  withdrawOffers(state, inLostRoles, "rescind");
  const { suppressedRoles, compiled: constraints } = settings;
  state.allocator.setFramework(framework.id, { info: framework.info, roles, suppressedRoles, constraints });
}

/** Tells the allocator of a framework whose settings were accepted by an earlier master. */
export function restoreSettings(state: State, framework: Framework): void {
  const { id, info } = framework;
  const compiled = framework.constraints && compile(state, framework.constraints);
  const constraints = typeof compiled === "string" ? undefined : compiled;
  state.allocator.setFramework(id, { info, roles: rolesOf(info), suppressedRoles: new Set(), constraints });
}

/** Only agents that hold the framework's work are told. The others are told at their next launch. */
export function announceSettings(state: State, framework: Framework): void {
  const { contact, tenancies } = framework;
  contact.announcedMs = state.nowMs;
  for (const tenancy of tenancies.values())
    soon(
      state,
      tenancy.contact,
      () => isTornDown(framework) || sendSettings(state, tenancy.agent, framework),
    );
}

export function sendSettings(state: State, agent: Agent, framework: Framework): void {
  const body = {
    framework_id: framework.wireId,
    pid: framework.pid ?? NO_PID,
    framework_info: fixed(framework.info),
  };
  state.turn.effort += sizeOfFixed(framework.info) / 20 / SIZE_PER_EFFORT;
  sendWhenListening(state, agent, { name: "updateFramework", body });
}

export function updateFramework(state: State, framework: Framework, request: Call_UpdateFramework): Outcome {
  const settings = checkSettings(state, request);
  if (typeof settings === "string") return refuse("invalid", settings);
  const problem = validateFrameworkUpdate(framework.info, settings.info);
  if (problem !== undefined) return refuse("invalid", problem);
  const denied = checkMayRegister(state, settings.info);
  if (denied !== undefined) return refuse("forbidden", denied);
  const changed = !sameFrameworkInfo(framework.info, settings.info);
  applySettings(state, framework, settings);
  if (!changed) return DONE;
  announceSettings(state, framework);
  state.audience?.frameworkChanged(framework, "updated");
  return DONE;
}
