import { isObject } from '#contracts';
import {
  type CycleStep,
  EVERY,
  expressionsIn,
  type GraphStep,
  isLoneExpression,
  majorOf,
  parseSensitivePath,
  partsOf,
  readsIn,
  type Step,
  stepsWithin,
  type Template,
  type WorkflowDefinition,
} from '#definitions';
import type { Plan } from '../kernel/plan.js';
import { Flows, type Place, placeIn } from './flows.js';
import { type Marks, type Path, WHOLE } from './marks.js';
import type { Privacy } from './privacy.js';

export type Side = 'input' | 'output' | 'expected' | 'fairnessKey' | 'thread';

export const slotOf = (workflow: string, step: Step, side: Side): string => `${workflow} ${step.id} ${side}`;
export const signalSlot = (workflow: string, name: string): string => `${workflow} signal ${name}`;

const marksIn = (paths: string[], side: Side): Marks =>
  paths.flatMap((text) => {
    const [root, ...path] = parseSensitivePath(text) ?? [];
    return root === side ? [path] : [];
  });

/** What a task's contract marks. */
export function declaredMarks({ marks = {} }: Privacy, step: Step, side: Side): Marks {
  if (step.kind !== 'task' && step.kind !== 'route') return [];
  const name = step.contract === undefined ? 'agent' in step && step.agent : majorOf(step.contract);
  return name && Object.hasOwn(marks, name) ? marksIn(marks[name] ?? [], side) : [];
}

/** A plan mostly has one set of contracts at a time. */
const latest = new WeakMap<Plan, { contracts: string; marks: ReadonlyMap<string, Marks> }>();

/**
 * The marks of each step's values, by slot, and of each workflow's input, by its name. They follow from the
 * definitions alone, so a value is masked from its first event on, and not only once its contract is met.
 */
export function planMarks(plan: Plan, privacy: Privacy): ReadonlyMap<string, Marks> {
  const contracts = JSON.stringify(privacy.marks ?? {});
  const known = latest.get(plan);
  if (known?.contracts === contracts) return known.marks;
  const flows = new Flows();
  for (const workflow of plan.definitions) new Tracer(flows, plan, privacy, workflow).trace();
  const marks = flows.solve();
  latest.set(plan, { contracts, marks });
  return marks;
}

/** What expressions can see: variables by name, and steps as `steps.NAME`. */
type Scope = ReadonlyMap<string, Place>;

const extended = (scope: Scope, name: string, place: Place): Scope => new Map(scope).set(name, place);

/** Follows the values of one workflow through its steps. */
class Tracer {
  private readonly runInput: Place;

  constructor(
    private readonly flows: Flows,
    private readonly plan: Plan,
    private readonly privacy: Privacy,
    private readonly workflow: WorkflowDefinition,
  ) {
    this.runInput = { slot: workflow.name, path: [] };
  }

  trace(): void {
    const { name, sensitive = [], root } = this.workflow;
    this.flows.mark(name, sensitive === 'all' ? WHOLE : marksIn(sensitive, 'input'));
    for (const step of stepsWithin(root)) {
      for (const side of ['input', 'output'] as const) {
        const marks = sensitive === 'all' ? WHOLE : declaredMarks(this.privacy, step, side);
        this.flows.mark(slotOf(name, step, side), marks);
      }
    }
    this.step(root, new Map([['input', this.runInput]]));
  }

  private at(step: Step, side: Side, ...path: string[]): Place {
    return { slot: slotOf(this.workflow.name, step, side), path };
  }

  /** `passed` is what its parent gives a step that has no input of its own. */
  private step(step: Step, scope: Scope, passed: Place = this.runInput): void {
    if (step.input === undefined) this.flows.copy(passed, this.at(step, 'input'));
    else this.template(step.input, scope, this.at(step, 'input'));
    if (step.compensate) this.step(step.compensate, extended(scope, 'output', this.at(step, 'output')));
    const parts = partsOf(step);
    if (parts.length > 0 || step.kind === 'graph') this.pattern(step, scope);
    else this.leaf(step, scope);
  }

  private leaf(step: Step, scope: Scope): void {
    const { flows } = this;
    const [input, output] = [this.at(step, 'input'), this.at(step, 'output')];
    if (step.kind === 'script' || step.kind === 'review') flows.copy(input, output);
    if (step.kind === 'task')
      for (const key of ['fairnessKey', 'thread'] as const)
        this.template(step[key] ?? null, scope, this.at(step, key));
    if (step.kind === 'signal')
      flows.copy({ slot: signalSlot(this.workflow.name, step.signal), path: [] }, output);
    if (step.kind === 'review' && step.expected !== undefined) {
      this.template(step.expected, scope, this.at(step, 'expected'));
      flows.copy(input, this.at(step, 'expected'));
    }
    if (step.kind === 'child') {
      const { name, root } = this.plan.workflow(step.workflow);
      flows.copy(input, { slot: name, path: [] });
      flows.copy({ slot: slotOf(name, root, 'output'), path: [] }, output);
    }
  }

  private pattern(step: Step, scope: Scope): void {
    const [input, output] = [this.at(step, 'input'), this.at(step, 'output')];
    const wrap = (part: Step, passed: Place, to: Place, inner = scope): void => {
      this.step(part, inner, passed);
      this.flows.copy(this.at(part, 'output'), to);
    };
    const parts = partsOf(step).filter((part) => part !== undefined);
    switch (step.kind) {
      case 'graph':
        this.graph(step, scope);
        break;
      case 'forEach': {
        const item = placeIn(output, EVERY, ...(step.minSuccess === undefined ? [] : ['output']));
        wrap(step.body, this.runInput, item, extended(scope, 'item', placeIn(input, EVERY)));
        break;
      }
      case 'loop':
        wrap(step.body, this.runInput, output, extended(scope, 'previous', this.at(step.body, 'output')));
        break;
      case 'recover':
        for (const part of parts) wrap(part, input, output);
        break;
      case 'critical':
        this.step(step.approval, scope, input);
        wrap(step.body, this.at(step.approval, 'output'), output);
        break;
      case 'verify': {
        wrap(step.body, input, output);
        const { objective, artefact, checks = [] } = step;
        const given = { objective, artefact, checks: checks.map(({ check }) => check) };
        for (const verifier of step.verifiers)
          this.template(given, extended(scope, 'output', output), this.at(verifier, 'input'));
        break;
      }
      case 'crew':
        for (const member of parts) {
          wrap(member, input, output);
          this.flows.copy(output, this.at(member, 'input'));
        }
        break;
      case 'cycle':
        this.cycle(step);
        break;
      default:
        for (const part of parts) {
          this.step(part, scope, input);
          this.flows.derive(this.at(part, 'output'), output);
        }
    }
  }

  private graph(step: GraphStep, outer: Scope): void {
    const scope = new Map(outer);
    const members = step.members.map((member) => member.step);
    for (const member of members) scope.set(`steps.${member.name}`, this.at(member, 'output'));
    for (const member of members) this.step(member, scope);
    if (step.output !== undefined) this.template(step.output, scope, this.at(step, 'output'));
    else
      for (const one of members) this.flows.copy(this.at(one, 'output'), this.at(step, 'output', one.name));
  }

  private cycle(step: CycleStep): void {
    const { flows } = this;
    const { planner, round, escalation } = step;
    const results = this.at(round, 'output');
    flows.copy(this.at(step, 'input'), this.at(planner, 'input', 'goal'));
    flows.copy(results, this.at(planner, 'input', 'results'));
    flows.derive(results, this.at(planner, 'input', 'conflicts'));
    flows.copy(this.at(planner, 'output', 'tasks'), this.at(round, 'input', 'tasks'));
    flows.copy(this.at(planner, 'output', 'output'), this.at(step, 'output'));
    for (const side of ['input', 'output'] as const)
      flows.derive(this.at(planner, side), this.at(escalation, 'input'));
    for (const task of round.roster) {
      flows.copy(this.at(round, 'input', 'tasks', EVERY, 'input'), this.at(task, 'input'));
      flows.copy(this.at(task, 'output'), placeIn(results, EVERY, 'output'));
      flows.copy(this.at(task, 'output'), this.at(round, 'input', 'done', EVERY));
    }
  }

  private template(template: Template, scope: Scope, to: Place): void {
    if (Array.isArray(template) || isObject(template)) {
      for (const [key, part] of Object.entries(template))
        this.template(part ?? null, scope, placeIn(to, key));
    }
    if (typeof template !== 'string') return;
    const expressions = expressionsIn(template);
    const paths = expressions.flatMap(({ source }) => readsIn(source)).map(({ keys }) => keys);
    const isCopy = isLoneExpression(template) && expressions[0]?.isPath === true && paths.length === 1;
    for (const path of paths) {
      const from = resolve(path, scope);
      // A step as a whole is its state, its output and its error.
      const isWholeStep = path[0] === 'steps' && path[2] !== 'output';
      if (from && isCopy && !isWholeStep) this.flows.copy(from, to);
      else if (from) this.flows.derive(from, to);
    }
  }
}

function resolve([name = '', ...keys]: Path, scope: Scope): Place | undefined {
  const [step = '', field = 'output', ...within] = keys;
  if (name === 'steps' && field !== 'output' && field !== EVERY) return undefined;
  const place = scope.get(name === 'steps' ? `steps.${step}` : name);
  return place && placeIn(place, ...(name === 'steps' ? within : keys));
}
