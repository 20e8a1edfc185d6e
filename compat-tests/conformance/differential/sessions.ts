/**
 * Random sessions, as scripts. They keep clear of what differs on purpose, which `cases/differential.txt` shows. For
 * instance only one framework wants offers at a time, since the masters break ties differently.
 */

import { Random } from "../../chaos/random.js";

const STEPS = 25;

const AGENTS = [
  "cpus:4;mem:1024;disk:1024",
  "cpus:2;mem:512;disk:512",
  "cpus:3;cpus(web):1;mem:1024;disk:512;disk(web):256",
];

const FRAMEWORKS: Readonly<Record<string, readonly string[]>> = {
  f1: ["roles: [web]", "roles: [web], checkpoint: false"],
  f2: [
    "roles: [db], capabilities: [MULTI_ROLE]",
    "roles: [web], capabilities: [MULTI_ROLE, TASK_KILLING_STATE]",
  ],
  d1: ["roles: [web]", "roles: [db], capabilities: [MULTI_ROLE]"],
};

const TASKS = [
  "",
  "",
  "executor: {}",
  "executor: {executor_id: e2}",
  "executor: {command: other}",
  'resources: "cpus:0.5;mem:64;ports:[31000-31001]"',
  'resources: "cpus(web!):1;mem:32"',
  'resources: "cpus:1;mem:32;disk(web!)[v1]:32"',
  'resources: "cpus:100"',
  "labels: a=1, limits: {cpus: 2}",
  "kill_policy: {grace_period: -1}",
];

const STATES = ["STARTING", "RUNNING", "KILLING", "FINISHED", "FINISHED", "FAILED", "KILLED"];
const RESERVATIONS = [
  "cpus(web!):1",
  "disk(web!):64",
  "cpus(web!):1;disk(web!):64",
  "cpus(db!):1",
  "cpus(web!):9",
];
const VOLUMES = ["disk(web!)[v1]:32", "disk(web!)[v2]:32", "disk(web)[v3]:32"];

const TASK_LISTS = ["tasks", "unreachable_tasks", "completed_tasks"];
const READS = [
  `op GET_TASKS | ${TASK_LISTS.map((list) => `get_tasks.${list}.{task_id,framework_id,agent_id,executor_id,state,status_update_state,resources,labels,statuses.state}`).join(" ")}`,
  "op GET_AGENTS | get_agents.agents.{agent_info.id,active,deactivated,drain_info,total_resources,allocated_resources,offered_resources}",
  "op GET_FRAMEWORKS | get_frameworks.frameworks.{framework_info,active,connected,recovered,allocated_resources,offered_resources} get_frameworks.completed_frameworks.framework_info.id",
  "op GET_EXECUTORS | get_executors.executors",
  "op GET_OPERATIONS | get_operations.operations.{framework_id,agent_id,info,latest_status.state}",
  "op GET_MAINTENANCE_SCHEDULE | get_maintenance_schedule.schedule",
  `GET /state | activated_slaves deactivated_slaves frameworks.{id,active,connected,used_resources,offered_resources,executors} ${TASK_LISTS.map((list) => `frameworks.${list}.{id,state}`).join(" ")}`,
  "GET /slaves | slaves.{id,active,resources,used_resources,offered_resources,reserved_resources,unreserved_resources}",
  "GET /state-summary | frameworks.{id,slave_ids,TASK_STAGING,TASK_RUNNING,TASK_FINISHED,TASK_KILLED,TASK_FAILED,TASK_LOST,TASK_ERROR}",
  "GET /roles | roles[frameworks=f1].{name,frameworks,allocated.cpus,offered.cpus,offered.disk,reserved,quota.consumed.mem,quota.limit}",
  "metrics master/cpus_total master/cpus_used master/mem_used master/slaves_active master/slaves_connected master/frameworks_active master/frameworks_connected master/tasks_staging master/tasks_running master/tasks_finished master/tasks_killed master/tasks_failed master/tasks_error",
];

interface Agent {
  readonly name: string;
  state: "up" | "stopped" | "gone";
  isHolding: boolean;
  hasExecutors?: boolean;
  mayHavePending?: boolean;
  /** It gets either a maintenance window or a spell out of service, never both. */
  fate?: "window" | "absence";
}

interface Framework {
  readonly name: string;
  readonly fields: string;
  state: "up" | "gone";
  isManual?: boolean;
}

/** What the script has done so far. It does not hear the masters, so some of its steps are in vain, as a real peer's are. */
class Author {
  readonly script: string[] = [];
  private readonly agents: Agent[] = [];
  private readonly frameworks: Framework[] = [];
  private readonly tasks: { id: string; framework: Framework; agent: Agent }[] = [];
  /** The one that wants offers. */
  private seeker: Framework | undefined;

  private readonly hasDriver: boolean;
  private readonly isWatched: boolean;

  constructor(private readonly random: Random) {
    this.hasDriver = random.oneIn(2);
    this.isWatched = random.oneIn(2);
    if (this.isWatched) this.say("o1 subscribe");
  }

  write(): string[] {
    const weighted: [number, () => unknown][] = [
      [2, () => this.addAgent()],
      [2, () => this.addFramework()],
      [9, () => this.useOffers()],
      [7, () => this.actOnTask()],
      [4, () => this.actAsAgent()],
      [4, () => this.actAsFramework()],
      [3, () => this.actAsOperator()],
      [4, () => this.say(this.random.pick(READS))],
    ];
    const moves = weighted.flatMap(([weight, move]) => Array<typeof move>(weight).fill(move));
    this.addAgent();
    this.addFramework();
    for (let tries = 0; this.script.length < STEPS && tries < 10 * STEPS; tries++) this.random.pick(moves)();
    return [...this.script, this.random.pick(READS), READS[0] ?? ""];
  }

  private say(...steps: string[]): void {
    this.script.push(...steps);
  }

  /** Does one of these. A string is a step. */
  private oneOf(...choices: (string | false | (() => unknown))[]): void {
    const choice = this.random.pick(choices.filter((each) => each !== false));
    if (typeof choice === "string") this.say(choice);
    else choice();
  }

  private any<Item>(items: readonly Item[]): Item | undefined {
    return items.length > 0 ? this.random.pick(items) : undefined;
  }

  private hasTenant(agent: Agent, withField: string): boolean {
    return this.tasks.some((task) => task.agent === agent && task.framework.fields.includes(withField));
  }

  private get allAcknowledge(): boolean {
    return !this.frameworks.some(({ isManual }) => isManual);
  }

  /** Gives the agent that fate, unless it has the other. */
  private mayHave(agent: Agent, fate: Agent["fate"]): boolean {
    agent.fate ??= fate;
    return agent.fate === fate;
  }

  private addAgent(): void {
    if (this.agents.length === 3) return;
    const name = `a${this.agents.length + 1}`;
    this.agents.push({ name, state: "up", isHolding: false });
    this.say(`${name} register ${this.random.pick(AGENTS)}${name === "a1" ? ";ports:[31000-31010]" : ""}`);
  }

  private addFramework(): void {
    const name = this.any(
      ["f1", "f2", ...(this.hasDriver ? ["d1"] : [])].filter(
        (each) => !this.frameworks.some((known) => known.name === each),
      ),
    );
    if (!name) return;
    const framework: Framework = { name, fields: this.random.pick(FRAMEWORKS[name] ?? []), state: "up" };
    this.frameworks.push(framework);
    this.subscribe(framework);
  }

  private subscribe(framework: Framework): void {
    const role = framework.fields.includes("web") ? "web" : "db";
    this.seeker ??= framework;
    const suppressed = this.seeker === framework ? "" : `, suppressed_roles: [${role}]`;
    const force = framework.name.startsWith("d") ? ", force: true" : "";
    this.say(`${framework.name} subscribe {${framework.fields}${suppressed}${force}}`);
  }

  private useOffers(): void {
    const { seeker, random } = this;
    const agent = this.any(this.agents.filter(({ state }) => state === "up"));
    if (seeker?.state !== "up" || !agent) return;
    agent.mayHavePending ||= agent.isHolding;
    const withFields = (step: string, ...fields: string[]) =>
      `${seeker.name} ${step} {${[`on: ${agent.name}`, ...fields].filter(Boolean).join(", ")}}`;
    const newTask = () => {
      const id = `t${this.tasks.length + 1}`;
      this.tasks.push({ id, framework: seeker, agent });
      return id;
    };
    const start = (verb: string, ids: string, fields = "") => {
      agent.hasExecutors ||= verb === "group" || fields.includes("executor");
      this.say(withFields(`${verb} ${ids}`, fields));
    };
    const launch = () => start("launch", newTask(), random.pick(TASKS));
    const id = seeker.name.startsWith("f") && !random.oneIn(3) ? `id: x${this.script.length}` : "";
    const earlier = this.any(this.tasks.filter((task) => task.framework === seeker && task.agent === agent));
    this.oneOf(
      launch,
      launch,
      launch,
      launch,
      () => start("launch", `${newTask()} ${newTask()}`, random.pick(TASKS)),
      () => start("group", `${newTask()} ${newTask()}`),
      !!earlier && withFields(`launch ${earlier.id}`),
      withFields(`${random.pick(["reserve", "reserve", "unreserve"])} ${random.pick(RESERVATIONS)}`, id),
      withFields(`${random.pick(["create", "create", "destroy"])} ${random.pick(VOLUMES)}`, id),
    );
  }

  private actOnTask(): void {
    const task = this.any(this.tasks);
    if (!task) return;
    const { id, framework, agent } = task;
    const [isHeard, isUp] = [framework.state === "up", agent.state === "up"];
    if (isHeard && this.random.oneIn(2)) {
      this.oneOf(
        !framework.isManual && `${framework.name} kill ${id}`,
        !framework.isManual && `${framework.name} kill ${id} {agent_id: ${agent.name}}`,
        `${framework.name} reconcile ${id}`,
        `${framework.name} reconcile ${id}@${agent.name} unknown@${agent.name}`,
        `${framework.name} acknowledge ${id}`,
      );
    } else if (isUp) this.say(`${agent.name} advance ${id} TASK_${this.random.pick(STATES)}`);
  }

  private actAsAgent(): void {
    const agent = this.any(this.agents.filter(({ state }) => state !== "gone"));
    if (!agent) return;
    const become = (state: Agent["state"], verb: string) => () => {
      if (state === "gone" ? !this.allAcknowledge : state === "stopped" && !this.mayHave(agent, "absence"))
        return;
      agent.state = state;
      this.say(`${agent.name} ${verb}`);
    };
    if (agent.state === "stopped") {
      become("up", "return")();
      return;
    }
    this.oneOf(
      !agent.mayHavePending && !this.hasTenant(agent, "checkpoint: false") && become("stopped", "stop"),
      !agent.mayHavePending && become("up", "return"),
      `${agent.name} repeat`,
      `${agent.name} crash ${this.random.pick(["e1", "e2", "pod"])}`,
      this.random.oneIn(3) && become("gone", "unregister"),
      () => {
        agent.isHolding = !agent.isHolding;
        this.say(`${agent.name} ${agent.isHolding ? "hold" : "resume"}`);
      },
    );
  }

  private actAsFramework(): void {
    const framework = this.any(this.frameworks.filter(({ state }) => state !== "gone"));
    if (!framework) return;
    const { name } = framework;
    const agent = this.random.pick(this.agents).name;
    const isSeeker = framework === this.seeker;
    const tearDown = () => {
      framework.state = "gone";
      if (isSeeker) this.seeker = undefined;
      this.say(this.random.pick([`${name} TEARDOWN`, `op TEARDOWN {framework_id: ${name}}`]));
    };
    const comeAndGo = () => {
      this.say(`${name} disconnect`, this.random.pick(READS));
      this.subscribe(framework);
    };
    const allObey = this.agents.every(
      (each) => each.state !== "stopped" && !each.isHolding && !each.mayHavePending,
    );
    this.oneOf(
      () => {
        this.seeker = framework;
        this.say(`${name} alone`);
      },
      () => framework.isManual || this.subscribe(framework),
      () => framework.isManual || comeAndGo(),
      allObey && tearDown,
      `${name} reconcile`,
      !this.isWatched &&
        (() => {
          framework.isManual = true;
          this.say(`${name} manual`);
        }),
      `${name} decline ${agent}`,
      `${name} SHUTDOWN {agent_id: ${agent}, executor_id: e1}`,
      `${name} MESSAGE {agent_id: ${agent}, executor_id: e1, data: hello}`,
      name.startsWith("f") &&
        (() =>
          this.agents.some(({ mayHavePending }) => mayHavePending) ||
          this.say(`${name} RECONCILE_OPERATIONS`)),
      isSeeker && `${name} update {name: renamed}`,
    );
  }

  private actAsOperator(): void {
    const agent = this.any(this.agents.filter(({ state }) => state === "up"));
    if (!agent) return;
    const { random } = this;
    agent.mayHavePending ||= agent.isHolding;
    const agent_id = `agent_id: ${agent.name}`;
    const seeker = this.seeker?.name;
    // The masters choose differently which offers to rescind.
    const withoutOffers = (step: string) => () =>
      seeker ? this.say(`${seeker} SUPPRESS`, `${seeker} decline`, step, `${seeker} REVIVE`) : this.say(step);
    const window = `machine_ids: [${agent.name}], unavailability: {start: ${4e9 + this.script.length}}`;
    const takeOut = (verb: string) => () =>
      this.mayHave(agent, "absence") && this.say(`op ${verb}_AGENT {${agent_id}}`);
    const markGone = () => {
      if (!this.allAcknowledge) return;
      agent.state = "gone";
      this.say(`op MARK_AGENT_GONE {${agent_id}}`);
    };
    this.oneOf(
      takeOut("DEACTIVATE"),
      `op REACTIVATE_AGENT {${agent_id}}`,
      !agent.hasExecutors && takeOut("DRAIN"),
      withoutOffers(
        `op ${random.pick(["RESERVE", "RESERVE", "UNRESERVE"])}_RESOURCES {${agent_id}, resources: "${random.pick(RESERVATIONS)}"}`,
      ),
      withoutOffers(
        `op ${random.pick(["CREATE", "DESTROY"])}_VOLUMES {${agent_id}, volumes: "${random.pick(VOLUMES)}"}`,
      ),
      withoutOffers(
        `op UPDATE_QUOTA {force: true, quota_configs: {role: web, limits: {cpus: ${random.pick([100, 200])}}}}`,
      ),
      !this.hasDriver &&
        (() =>
          this.mayHave(agent, "window") &&
          withoutOffers(`POST /maintenance/schedule {windows: [{${window}}]}`)()),
      !this.hasTenant(agent, "capabilities") && markGone,
    );
  }
}

export function randomSession(seed: number): string[] {
  return new Author(new Random(String(seed))).write();
}
