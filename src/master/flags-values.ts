import { json, listOf, number, refine, type ValueType } from "../flags/values.js";
import { DomainInfo } from "../wire/generated/mesos.js";
import { fromJsonValue } from "../wire/json.js";

export const role: ValueType<string> = {
  placeholder: "ROLE",
  parse(name) {
    const isValid = (part: string) =>
      /^[^\s\p{Cc}-][^\s\p{Cc}]*$/u.test(part) && ![".", "..", "*"].includes(part);
    if (name !== "*" && !name.split("/").every(isValid)) throw new Error(`${name} is not a valid role`);
    return name;
  },
};

function pairsOf(key: ValueType<string>, sign: string, amount: ValueType<number>, separator: string) {
  const placeholder = `${key.placeholder}${sign}${amount.placeholder}`;
  return listOf<[string, number]>(
    {
      placeholder,
      parse(pair) {
        const [name, value, ...rest] = pair.split(sign).map((part) => part.trim());
        if (!name || value === undefined || rest.length > 0)
          throw new Error(`expected ${placeholder}, not ${pair}`);
        return [key.parse(name), amount.parse(value)];
      },
    },
    separator,
  );
}

const weightPairs = pairsOf(
  role,
  "=",
  refine(number, (weight) => weight > 0, "expected a weight above zero"),
  ",",
);

/** `web=2,batch=0.5`. */
export const weights: ValueType<ReadonlyMap<string, number>> = {
  placeholder: weightPairs.placeholder,
  parse: (value) => new Map(weightPairs.parse(value)),
};

export const resourceName: ValueType<string> = { placeholder: "NAME", parse: (name) => name };

const quantityPairs = pairsOf(resourceName, ":", number, ";");

/** `cpus:1;mem:32`, in whole units. A name that repeats is summed, as in Mesos. */
export const quantities: ValueType<ReadonlyMap<string, number>> = {
  placeholder: "QUANTITIES",
  parse(value) {
    const sums = new Map<string, number>();
    for (const [name, amount] of quantityPairs.parse(value)) sums.set(name, (sums.get(name) ?? 0) + amount);
    return sums;
  },
};

export const domain: ValueType<DomainInfo> = refine(
  json((parsed) => fromJsonValue(DomainInfo, parsed)),
  (info) => info.fault_domain !== undefined,
  "expected a fault_domain with a region and a zone",
);
