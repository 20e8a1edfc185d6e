import { formatAmount, formatCount, formatShare, inUsualOrder } from "../../reports/format.js";
import type { Amounts } from "../../reports/shapes.js";
import { get } from "../api.js";
import { useLive } from "../live.js";
import { Heading } from "../parts/layout.js";
import { WholeList } from "../parts/list.js";
import { Loaded } from "../parts/loaded.js";
import { addressOf } from "../route.js";
import { UnlessHidden } from "../viewer.js";

/** As `/roles` gives it. */
interface Role {
  readonly name: string;
  readonly weight: number;
  readonly quota: { readonly guarantee: Amounts; readonly limit: Amounts; readonly consumed: Amounts };
  readonly allocated: Amounts;
  readonly offered: Amounts;
  readonly reserved: Amounts;
  readonly frameworks: readonly string[];
}

export function RolesPage() {
  const live = useLive("roles", (signal) => get<{ roles: Role[] }>("roles", signal));
  return (
    <>
      <Heading title="Roles and quota" />
      <p class="lead">
        A role's figures include the roles below it, and leave out agents that are unreachable.
      </p>
      <Loaded live={live}>
        {({ roles }) => (
          <WholeList
            noun="roles"
            rows={roles}
            keyOf={({ name }) => name}
            textOf={({ name }) => name}
            empty={
              <UnlessHidden list="roles">
                No role has a framework, a reservation, a weight or a quota.
              </UnlessHidden>
            }
            columns={[
              { heading: "Role", kind: "name", cell: ({ name }) => <strong>{name}</strong> },
              { heading: "Weight", kind: "number", cell: ({ weight }) => formatCount(weight) },
              {
                heading: "Frameworks",
                kind: "number",
                cell: ({ name, frameworks }) => (
                  <a href={addressOf("frameworks", { role: name, state: "LIVE" })}>
                    {formatCount(frameworks.length)}
                  </a>
                ),
              },
              { heading: "Claimed", cell: ({ allocated }) => <Stacked amounts={allocated} /> },
              { heading: "Offered", cell: ({ offered }) => <Stacked amounts={offered} /> },
              { heading: "Reserved", cell: ({ reserved }) => <Stacked amounts={reserved} /> },
              { heading: "Quota", cell: ({ quota }) => <Quota {...quota} /> },
            ]}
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

function Quota({ guarantee, limit, consumed }: Role["quota"]) {
  const names = inUsualOrder({ ...guarantee, ...limit }).map(([name]) => name);
  return (
    <>
      {names.map((name) => {
        const [least, most, used = 0] = [guarantee, limit, consumed].map((amounts) =>
          Object.hasOwn(amounts, name) ? amounts[name] : undefined,
        );
        const bounds = [
          least !== undefined && `guarantee ${formatAmount(name, least)}`,
          most !== undefined && `limit ${formatAmount(name, most)}`,
        ];
        return (
          <div key={name}>
            <span class={most !== undefined && used >= most ? "bad" : undefined}>
              {name} {formatShare(name, used, most ?? used)[0]}
            </span>{" "}
            <span class="quiet">({bounds.filter(Boolean).join(", ")})</span>
          </div>
        );
      })}
    </>
  );
}
