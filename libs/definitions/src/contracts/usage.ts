import { isObject } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { ContractDefinition, WorkflowDefinition } from '../definition.js';
import { readsIn } from '../expressions/reads.js';
import { expressionsIn, isLoneExpression } from '../expressions/template.js';
import { partsOf, type GraphStep, type Step, type Template } from '../step.js';
import { EVERY } from './field-path.js';
import { contractsOf, isWork, type Work } from './work.js';

/** Names of steps, from one of the workflow's own down through loops. Empty for the workflow itself. */
export type Trail = readonly string[];

/** A field of a contract's output or, with no contract, of the workflow's input. */
export interface Origin {
  contract?: ContractDefinition;
  keys: string[];
}

export interface FieldRead {
  trail: Trail;
  /** The string that holds the expression. */
  text: string;
  isGuarded: boolean;
  /** All that it may read. Undefined stands for a value that no schema describes. */
  origins: (Origin | undefined)[];
}

/** What a workflow's own steps ask of contracts. */
export interface Usage {
  tasks: { trail: Trail; work: Work; input?: Template }[];
  reads: FieldRead[];
}

type Resolve = (keys: string[]) => FieldRead['origins'];

interface Site {
  trail: Trail;
  steps: ReadonlyMap<string, Step>;
  variables: ReadonlyMap<string, Resolve>;
}

const UNKNOWN: Resolve = () => [undefined];

function textsIn(template: Template | undefined): string[] {
  if (typeof template === 'string') return [template];
  return Array.isArray(template) || isObject(template) ? Object.values(template).flatMap(textsIn) : [];
}

/** The templates that are evaluated before the step's work, and those that see its `output`. */
function templatesOf(step: Step): { before: (Template | undefined)[]; after?: (Template | undefined)[] } {
  const { input } = step;
  switch (step.kind) {
    case 'task':
    case 'route': {
      const { fairnessKey, thread, affinity } = step.kind === 'task' ? step : step.options;
      return { before: [input, fairnessKey, thread, affinity] };
    }
    case 'review':
      return { before: [input, step.expected] };
    case 'verify':
      return {
        before: [input, step.objective],
        after: [step.artefact, ...(step.checks ?? []).map(({ check }) => check)],
      };
    case 'crew': {
      // After a handoff, the `output` that these see is the next member's input.
      const returns = [step, ...step.members].map(({ returnWhen }) => returnWhen);
      return { before: [input, step.shared, ...returns], after: [step.exit] };
    }
    default:
      return { before: [input] };
  }
}

const withVariable = (site: Site, name: string, resolve: Resolve): Site => ({
  ...site,
  variables: new Map(site.variables).set(name, resolve),
});

const inside = (site: Site, { members }: GraphStep): Site => ({
  ...site,
  steps: new Map([...site.steps, ...members.map(({ step }) => [step.name, step] as const)]),
});

class Survey implements Usage {
  readonly tasks: Usage['tasks'] = [];
  readonly reads: FieldRead[] = [];

  constructor(private readonly catalog: Catalog) {}

  /** `passed` is the input that a wrapper holds for the step. */
  visit(step: Step, site: Site, passed?: Template): void {
    const input = step.input ?? passed;
    const { before, after = [] } = templatesOf(step);
    const afterwards = withVariable(site, 'output', (keys) => this.outputOf(step, keys));
    this.read(before, site);
    this.read(after, afterwards);
    if (isWork(step)) this.tasks.push({ trail: site.trail, work: step, input });
    if (step.compensate) this.visit(step.compensate, afterwards);
    if (step.kind === 'graph') this.visitGraph(step, inside(site, step));
    else if (step.kind === 'forEach')
      this.visit(step.body, withVariable(site, 'item', this.itemOf(input, site)));
    else
      for (const part of partsOf(step))
        if (part) this.visit(part, site, handsOn(step, part) ? input : undefined);
    if (step.kind === 'loop')
      this.read([step.until], withVariable(inside(site, step.body), 'output', UNKNOWN));
  }

  read(templates: (Template | undefined)[], site: Site): void {
    for (const text of templates.flatMap(textsIn)) {
      for (const { keys, isGuarded } of expressionsIn(text).flatMap(({ source }) => readsIn(source)))
        this.reads.push({ trail: site.trail, text, isGuarded, origins: this.resolve(keys, site) });
    }
  }

  private visitGraph({ members, output }: GraphStep, site: Site): void {
    for (const { step, when } of members) {
      const own = { ...site, trail: [...site.trail, step.name] };
      this.read([when], own);
      this.visit(step, own);
    }
    this.read([output], site);
  }

  private resolve([root = '', ...keys]: string[], site: Site): FieldRead['origins'] {
    if (root !== 'steps') return (site.variables.get(root) ?? UNKNOWN)(keys);
    const step = site.steps.get(keys[0] ?? '');
    return step && keys[1] === 'output' ? this.outputOf(step, keys.slice(2)) : [undefined];
  }

  private itemOf(list: Template | undefined, site: Site): Resolve {
    const [expression] = typeof list === 'string' && isLoneExpression(list) ? expressionsIn(list) : [];
    const [path] = expression?.isPath ? readsIn(expression.source) : [];
    return path ? (keys) => this.resolve([...path.keys, EVERY, ...keys], site) : UNKNOWN;
  }

  private outputOf(step: Step, keys: string[]): FieldRead['origins'] {
    if (isWork(step))
      return contractsOf(this.catalog, step).map((contract) => contract && { contract, keys });
    if (step.kind === 'forEach') {
      const way = step.minSuccess === undefined ? [EVERY] : [EVERY, 'output'];
      return way.every((key, at) => key === keys[at])
        ? this.outputOf(step.body, keys.slice(way.length))
        : [undefined];
    }
    if (step.kind === 'recover' || step.kind === 'crew')
      return partsOf(step).flatMap((part) => (part ? this.outputOf(part, keys) : []));
    return 'body' in step ? this.outputOf(step.body, keys) : [undefined];
  }
}

/** Verifiers, planners and their rosters get an input that is made for them. */
const handsOn = (step: Step, part: Step): boolean =>
  step.kind === 'verify' ? part === step.body : step.kind !== 'cycle';

export function usageOf(workflow: WorkflowDefinition, catalog: Catalog): Usage {
  const survey = new Survey(catalog);
  const site: Site = { trail: [], steps: new Map(), variables: new Map([['input', (keys) => [{ keys }]]]) };
  survey.read([workflow.subject], site);
  survey.visit(workflow.root, site);
  return survey;
}
