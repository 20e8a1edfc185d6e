/** `holdfast roles`, `quota set`, `quota remove` and `weight set`. */

import type { Operator } from "../../client/operator.js";
import { quote } from "../../flags/sources.js";
import { closest } from "../../flags/suggest.js";
import { flag, optional } from "../../flags/table.js";
import { boolean, type ValueType } from "../../flags/values.js";
import { formatAmounts, formatCount } from "../../reports/format.js";
import { describeQuota } from "../../reports/words/roles.js";
import { Quantities } from "../../resources/quantities.js";
import { parseScalar } from "../../resources/scalars.js";
import { FatalError } from "../../system/errors.js";
import type { QuotaConfig } from "../../wire/generated/quota.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED } from "./confirm.js";
import { Exit } from "./exit.js";
import { limitOf, noneOf, OUTPUT, show } from "./lists.js";
import { report } from "./print.js";

const amounts: ValueType<Quantities> = { placeholder: "AMOUNTS", parse: Quantities.parse };

export const roles = operatorCommand({
  name: "roles",
  description:
    "Lists the roles, with their weight, quota and use. A role's figures include the roles below it.",
  example: "holdfast roles",
  settings: OUTPUT,
  async run(operator, config) {
    const all = await operator.roles();
    const page = { total: all.length, rows: all.slice(0, limitOf(config)) };
    show(page, config, await noneOf(operator, page, "roles", "No role is in use."), {
      ROLE: ({ name }) => name,
      WEIGHT: ({ weight }) => String(weight),
      FRAMEWORKS: ({ frameworks }) => formatCount(frameworks.length),
      CLAIMED: ({ allocated }) => formatAmounts(allocated),
      OFFERED: ({ offered }) => formatAmounts(offered),
      RESERVED: ({ reserved }) => formatAmounts(reserved),
      QUOTA: ({ quota }) =>
        describeQuota(quota)
          .map(({ use, bounds }) => `${use} ${bounds}`)
          .join(", "),
    });
  },
});

export const setQuota = operatorCommand({
  name: "quota set",
  operands: "ROLE",
  description:
    "Sets a role's guarantees, its limits, or both. What is not given stays as it is. No task is stopped.",
  example: "holdfast quota set web --guarantees='cpus:4' --limits='cpus:16;mem:32768'",
  settings: {
    guarantees: optional(
      "guarantees",
      amounts,
      "What is kept for the role, with mem and disk in MB. Empty for nothing.",
    ),
    limits: optional("limits", amounts, "The most that it may have. Empty for no limit."),
    force: flag(
      "force",
      boolean,
      "false",
      "Go ahead though the cluster has too little, or the role has more.",
    ),
    ...CONFIRMED,
  },
  async run(operator, { guarantees, limits, force, ...config }, [role]) {
    if (!guarantees && !limits) throw new FatalError("Give --guarantees, --limits or both.");
    if (limits && !force) await requireKnown(operator, limits);
    const before = await quotaOf(operator, role);
    if (!before && !(guarantees && limits) && (await operator.viewer()).hidden.includes("quotas"))
      throw new FatalError(
        "The ACLs may hide this role's quota from you, so give both --guarantees and --limits.",
      );
    const after = {
      guarantees: guarantees ?? Quantities.fromMap(before?.guarantees),
      limits: limits ?? Quantities.fromMap(before?.limits),
    };
    const quota_configs = [{ role, guarantees: after.guarantees.toMap(), limits: after.limits.toMap() }];
    await change(operator.call({ type: "UPDATE_QUOTA", update_quota: { quota_configs, force } }));
    const [least, most] = [String(after.guarantees) || "nothing", String(after.limits) || "nothing"];
    report(config, { role }, `The role ${role} is guaranteed ${least}, and limited in ${most}.`);
  },
});

export const removeQuota = operatorCommand({
  name: "quota remove",
  operands: "ROLE",
  description: "Removes a role's guarantees and limits.",
  example: "holdfast quota remove web",
  settings: CONFIRMED,
  async run(operator, config, [role]) {
    if (!(await quotaOf(operator, role)))
      throw new Exit(
        "notFound",
        `The role ${quote(role)} has no quota that you may see. See holdfast roles.`,
      );
    await change(operator.call({ type: "UPDATE_QUOTA", update_quota: { quota_configs: [{ role }] } }));
    report(config, { role }, `The role ${role} has no quota now.`);
  },
});

export const setWeight = operatorCommand({
  name: "weight set",
  operands: "ROLE WEIGHT",
  description: "Sets a role's weight. With 2, its fair share is twice that of a role with the default of 1.",
  example: "holdfast weight set web 2",
  settings: CONFIRMED,
  async run(operator, config, [role, given = ""]) {
    const weight = parseScalar(given);
    if (!weight) throw new FatalError(`The weight must be a number above 0, not ${quote(given)}.`);
    await change(
      operator.call({ type: "UPDATE_WEIGHTS", update_weights: { weight_infos: [{ role, weight }] } }),
    );
    report(config, { role }, `The role ${role} has the weight ${weight}.`);
  },
});

async function quotaOf(operator: Operator, role: string): Promise<QuotaConfig | undefined> {
  const { get_quota } = await operator.call({ type: "GET_QUOTA" });
  return get_quota?.status.configs?.find((config) => config.role === role);
}

/** The master would take a limit of `cpu`, which limits nothing. */
async function requireKnown(operator: Operator, limits: Quantities): Promise<void> {
  const { resources } = await operator.overview();
  const known = new Set(["cpus", "mem", "disk", "gpus", ...Object.keys(resources)]);
  for (const [name] of limits.entries()) {
    if (known.has(name)) continue;
    const meant = closest(name, known);
    throw new FatalError(
      `No agent has ${quote(name)}. ${meant ? `Did you mean ${meant}? If not, give` : "Give"} --force.`,
    );
  }
}
