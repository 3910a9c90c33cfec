import { type Json, type Payload, Refusal, type RunControls, type StepControls } from '#contracts';
import { isCriticalWork } from '../kernel/authority.js';
import { freezesHolding } from '../kernel/freeze.js';
import type { Node } from '../kernel/node.js';
import { isSetAside, ROOT } from '../kernel/path.js';
import { topStep } from '../kernel/plan.js';
import { openNodes, pathOfStep, type Run } from '../kernel/run.js';
import { isSkippable, refusalOfAgent } from '../kernel/takeover-rules.js';
import { heldOutput, noSuchStep, soleTaskWithin } from '../kernel/takeover.js';
import { isHeldOut } from '../patterns/verify.js';
import { freezeView } from '../policy/freezes.js';
import type { Policy } from '../policy/policy.js';
import { lensOf } from './run-view.js';

const MAX_SIGNALS = 100;

export function controlsView(run: Run, policy: Policy, step: string | undefined): RunControls | Refusal {
  const path = step === undefined ? undefined : pathOfStep(run, step);
  if (path !== undefined && !mayHave(run, path)) return noSuchStep(run, path);
  const { takeover, terms } = run;
  const named = (at: string): string => at || run.name;
  const signals = openNodes(run).flatMap((node) => {
    const name = signalOf(node);
    return name === undefined ? [] : { step: named(node.path), name };
  });
  return {
    freezes: freezesHolding(policy, run).map(freezeView),
    lastFreeze: run.lastFreeze,
    takeover: takeover && {
      changes: takeover.changes.map((change) => ({ step: named(change.path), action: change.action })),
      compared: takeover.isCompared,
    },
    signals: signals.slice(0, MAX_SIGNALS),
    rewindOf: terms.rewindOf && { run: terms.rewindOf.run, step: named(terms.rewindOf.step) },
    step: path === undefined ? undefined : stepControls(run, policy, path),
  };
}

/** What a step will hold is not known until it opens, so only the outermost name can be judged. */
function mayHave(run: Run, path: string): boolean {
  const [outermost = ROOT] = path.split('/');
  return (run.nodes.get(outermost) ?? topStep(run.plan.workflow(run.name).root, outermost)) !== undefined;
}

const signalOf = ({ step, outcome, held }: Node): string | undefined =>
  step.kind === 'signal' && !outcome && !held ? step.signal : undefined;

function stepControls(run: Run, policy: Policy, path: string): StepControls {
  const node = run.nodes.get(path);
  if (!node) return { actions: actionsBeforeOpening(run, path), agents: [], opened: false };
  const shown = (payload: Payload | undefined): Json | undefined =>
    payload && !isHeldOut(path) ? lensOf(run).value(payload) : undefined;
  const opened = !isSetAside(path) && node.outcome?.state !== 'skipped';
  if (node.outcome || run.closed || node.step.kind === 'review')
    return { actions: [], agents: [], opened, output: shown(node.outcome?.output) };

  const found = soleTaskWithin(run, node);
  const task = found instanceof Refusal ? undefined : found;
  const agents = task ? otherAgentsFor(run, policy, task) : [];
  const actions: (StepControls['actions'][number] | false | undefined)[] = [
    node.step.kind !== 'round' && 'supply',
    task && !isCriticalWork(run, task) && 'edit',
    agents.length > 0 && 'reassign',
    task && 'retry',
    isSkippable(run, node) && 'skip',
  ];
  const isHidden = task && isHeldOut(task.path);
  return {
    actions: actions.flatMap((action) => action || []),
    agents,
    opened,
    signal: signalOf(node),
    input: isHidden ? undefined : shown(task?.input),
    output: isHidden ? undefined : shown(heldOutput(run, node)),
  };
}

function actionsBeforeOpening(run: Run, path: string): StepControls['actions'] {
  const step = topStep(run.plan.workflow(run.name).root, path);
  if (run.closed || !step || step.kind === 'review') return [];
  return path === ROOT ? ['supply'] : ['supply', 'skip'];
}

function otherAgentsFor(run: Run, { catalog }: Policy, task: Node): string[] {
  const { step } = task;
  if (step.kind !== 'task') return [];
  return [...catalog.Agent.keys()]
    .filter((agent) => agent !== step.agent && !refusalOfAgent(run, catalog, task, step, agent))
    .sort();
}
