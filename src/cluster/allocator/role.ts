import type { FrameworkId } from "../ids.js";
import type { Framework } from "./framework.js";
import { Contender, Ranking } from "./ranking.js";
import type { Quota } from "./types.js";

/** One framework in one role. It lives while the framework subscribes to the role or holds anything in it. */
export class Account extends Contender {
  /** Set while the framework subscribes to the role. */
  subscriber: Framework | undefined;
  /** The number of agents on which it has a claim or an offer. */
  holdings = 0;

  constructor(
    readonly frameworkId: FrameworkId,
    readonly role: Role,
  ) {
    super(frameworkId);
  }
}

/** The frameworks directly in a role. Together they compete with the role's children, as one more child. */
export class Members extends Contender {
  readonly accounts = new Map<FrameworkId, Account>();
  readonly ranking = new Ranking<Account>();

  constructor(readonly role: Role) {
    super(`${role.name}/.`);
  }
}

/** A node of the role tree. Its usage includes that of the roles below it. */
export class Role extends Contender {
  readonly members: Members = new Members(this);
  readonly ranking = new Ranking<Role | Members>();
  /** The top-level role that this one is, or lies below. Quota is set there, and the whole subtree consumes it. */
  readonly top: Role;
  /** Stands for the roles below this one, which share its guarantees but are not bound by its limits. */
  readonly subroles: Pick<Role, "top"> = { top: this };
  quota: Quota | undefined;
  children = 0;
  /** The number of counted agents with reservations for this very role. */
  reservingAgents = 0;

  constructor(
    name: string,
    readonly parent: Role | undefined,
  ) {
    super(name);
    this.top = parent?.top ?? this;
  }
}
