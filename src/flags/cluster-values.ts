/** Value types for Mesos's own notions. */

import { Quantities } from "../resources/quantities.js";
import { validateRole } from "../resources/roles.js";
import { DomainInfo } from "../wire/generated/mesos.js";
import { fromJsonValue } from "../wire/json.js";
import { json, listOf, number, refine, type ValueType } from "./values.js";

export const role: ValueType<string> = {
  placeholder: "ROLE",
  parse(name) {
    const problem = validateRole(name);
    if (problem !== undefined) throw new Error(problem);
    return name;
  },
};

const weight = refine(number, (value) => value > 0, "expected a weight above zero");

const weightPairs = listOf<[string, number]>({
  placeholder: "ROLE=WEIGHT",
  parse(pair) {
    const [name, value, ...rest] = pair.split("=").map((part) => part.trim());
    if (!name || value === undefined || rest.length > 0)
      throw new Error("expected pairs such as web=2,batch=0.5");
    return [role.parse(name), weight.parse(value)];
  },
});

export const weights: ValueType<ReadonlyMap<string, number>> = {
  placeholder: weightPairs.placeholder,
  parse: (value) => new Map(weightPairs.parse(value)),
};

export const resourceName: ValueType<string> = { placeholder: "NAME", parse: (name) => name };

export const quantities: ValueType<Quantities> = { placeholder: "QUANTITIES", parse: Quantities.parse };

export const domain: ValueType<DomainInfo> = refine(
  json((parsed) => fromJsonValue(DomainInfo, parsed)),
  (info) => info.fault_domain !== undefined,
  "expected a fault_domain with a region and a zone",
);
