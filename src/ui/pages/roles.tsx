import { formatAmount, formatCount, inUsualOrder } from "../../reports/format.js";
import type { Amounts, RoleRow } from "../../reports/shapes.js";
import { describeQuota } from "../../reports/words/roles.js";
import { get } from "../api.js";
import { useLive } from "../live.js";
import { Heading } from "../parts/layout.js";
import { WholeList } from "../parts/list.js";
import { Loaded } from "../parts/loaded.js";
import { asName, asNumber } from "../parts/table.js";
import { addressOf } from "../route.js";
import { UnlessHidden } from "../viewer.js";

export function RolesPage() {
  const live = useLive("roles", (signal) => get<{ roles: RoleRow[] }>("roles", signal));
  return (
    <>
      <Heading title="Roles and quota" />
      <p class="lead">
        A role's figures include the roles below it, and leave out agents that are unreachable.
      </p>
      <Loaded live={live}>
        {({ roles }) => (
          <WholeList<RoleRow>
            noun="roles"
            rows={roles}
            keyOf={({ name }) => name}
            textOf={({ name }) => name}
            empty={
              <UnlessHidden list="roles">
                No role has a framework, a reservation, a weight or a quota.
              </UnlessHidden>
            }
            columns={{
              Role: asName(({ name }) => <strong>{name}</strong>),
              Weight: asNumber(({ weight }) => formatCount(weight)),
              Frameworks: asNumber(({ name, frameworks }) => (
                <a href={addressOf("frameworks", { role: name, state: "LIVE" })}>
                  {formatCount(frameworks.length)}
                </a>
              )),
              Claimed: ({ allocated }) => <Stacked amounts={allocated} />,
              Offered: ({ offered }) => <Stacked amounts={offered} />,
              Reserved: ({ reserved }) => <Stacked amounts={reserved} />,
              Quota: ({ quota }) => <Quota {...quota} />,
            }}
          />
        )}
      </Loaded>
    </>
  );
}

function Stacked({ amounts }: { amounts: Amounts }) {
  return (
    <>
      {inUsualOrder(amounts).map(([name, amount]) => (
        <div key={name}>
          {name} {formatAmount(name, amount)}
        </div>
      ))}
    </>
  );
}

function Quota(quota: RoleRow["quota"]) {
  return (
    <>
      {describeQuota(quota).map(({ use, bounds, isAtLimit }) => (
        <div key={use}>
          <span class={isAtLimit ? "bad" : undefined}>{use}</span> <span class="quiet">{bounds}</span>
        </div>
      ))}
    </>
  );
}
