import { type Payload, Refusal } from '#contracts';
import {
  type Catalog,
  contractFor,
  isGuarded,
  type Step,
  stepsWithin,
  type TaskStep,
  versionServed,
} from '#definitions';
import type { CommandOf } from '../commands.js';
import { breachOfSchema } from '../leaves/task-contract.js';
import { breachOfBrief } from '../leaves/task-result.js';
import type { Context } from '../machine.js';
import { isHeldOut } from '../patterns/verify.js';
import { deny, isCriticalWork, isUnderApproval, refusalOfSubmitter } from './authority.js';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import { unknownAgent } from './plan.js';
import type { Recorder } from './recorder.js';
import { parentOf, type Run, willVerify } from './run.js';

export type TakeOver = CommandOf<'take-over'>;

const SEATED = new Set<Step['kind'] | undefined>(['vote', 'crew']);

const NOT_SKIPPABLE = 'Only a step of a workflow or of a loop can be skipped.';

export const invalid = (message: string): Refusal => new Refusal('invalid-request', message);

export function refusalOfChange(recorder: Recorder, node: Node, command: TakeOver): Refusal | undefined {
  const { run, context } = recorder;
  const refusal = refusalOfPerson(recorder, node, node.step);
  if (refusal) return refusal;
  if (command.action === 'skip' && !isSkippable(run, node)) return invalid(NOT_SKIPPABLE);
  if (command.action === 'supply') return refusalOfOutput(context, node, command.output);
  if (node.step.kind !== 'task') return undefined;
  const { catalog } = context.policy;
  if (command.action === 'edit') {
    if (isCriticalWork(run, node))
      return new Refusal(
        'forbidden',
        "This critical step's input is what its reviewers approved, and can't be edited.",
      );
    const breach = breachOfSchema(
      contractFor(catalog, node.step.agent, node.step.contract),
      'input',
      command.input,
    );
    return breach && new Refusal('invalid-input', breach.message);
  }
  return command.action === 'reassign'
    ? refusalOfAgent(run, catalog, node, node.step, command.agent)
    : undefined;
}

/** With no `output`, the step is to be skipped. */
export function refusalBeforeOpening(
  recorder: Recorder,
  path: string,
  step: Step,
  output: Payload | undefined,
): Refusal | undefined {
  const refusal = refusalOfPerson(recorder, recorder.run.nodes.get(ROOT), step);
  if (refusal) return refusal;
  if (output) return breachOfSupplied(recorder.context, step, output);
  return path === ROOT ? invalid(NOT_SKIPPABLE) : undefined;
}

/** A takeover is no way around a review. `node` is the step's own, or the root's for a step that has not opened. */
function refusalOfPerson(recorder: Recorder, node: Node | undefined, step: Step): Refusal | undefined {
  const { run, context } = recorder;
  const isCritical = isUnderApproval(run, node) || run.plan.reachesCritical(step);
  const refusal = isCritical ? refusalOfSubmitter(run, context.actor) : undefined;
  if (refusal) {
    const denial = { action: 'review', by: context.actor ?? '', target: step.name } as const;
    return node ? deny(recorder, node, denial, refusal) : refusal;
  }
  return step.kind === 'review' ? invalid('A review is decided, and not taken over.') : undefined;
}

/** What a person gives in an agent's place is held to the agent's contract and brief. */
export function refusalOfOutput(
  context: Pick<Context, 'policy'>,
  node: Node,
  output: Payload,
): Refusal | undefined {
  if (node.step.kind === 'round')
    return invalid("A round's output is its tasks' results. Name one of those.");
  const breach = breachOfBrief(node, output);
  return breach ? new Refusal('invalid-input', breach.message) : breachOfSupplied(context, node.step, output);
}

function breachOfSupplied(
  { policy }: Pick<Context, 'policy'>,
  step: Step,
  output: Payload,
): Refusal | undefined {
  if (step.kind === 'recover' || step.kind === 'critical' || step.kind === 'verify')
    return breachOfSupplied({ policy }, step.body, output);
  if (stepsWithin(step).some(isGuarded))
    return new Refusal(
      'forbidden',
      'A review with assignees or a quorum gets its output only from their decision.',
    );
  if (step.kind !== 'task' && step.kind !== 'route') return undefined;
  const breach = breachOfSchema(
    contractFor(policy.catalog, step.kind === 'task' ? step.agent : '', step.contract),
    'output',
    output,
  );
  return breach && new Refusal('invalid-input', breach.message);
}

export function refusalOfAgent(
  run: Run,
  catalog: Catalog,
  node: Node,
  step: TaskStep,
  agent: string,
): Refusal | undefined {
  const held = contractFor(catalog, step.agent, step.contract);
  if (!catalog.Agent.has(agent)) return unknownAgent(catalog, agent);
  if (held && !versionServed(catalog, agent, held.name))
    return invalid(`${agent} does not serve ${held.name}.`);
  if (isHeldOut(node.path) || SEATED.has(parentOf(run, node)?.step.kind))
    return invalid(
      'A voter, a verifier or a member of a crew acts in its own name, so no other can take its place.',
    );
  if (node.boards)
    return invalid("A task that has read its agent's mail or thread can't go to another agent.");
  return willVerify(run, node, agent)
    ? invalid(`${agent} will verify this work, so it can have no part in it.`)
    : undefined;
}

export const isSkippable = (run: Run, node: Node): boolean => parentOf(run, node)?.step.kind === 'graph';
