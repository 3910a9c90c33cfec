import { type Briefing, type Declaration, type Failure, failure, type Payload } from '#contracts';
import { type ContractDefinition, contractFor, misfitOf } from '#definitions';
import type { Recorder } from '../kernel/recorder.js';
import { latestAttempt } from '../kernel/run.js';
import type { TaskNode } from './task.js';

const DECLARED = ['confidenceScore', 'sourceVersion', 'expirationTimestamp'] as const;

/** All attempts at a task are held to the version that held for its first. */
export function contractOf({ run, context }: Recorder, node: TaskNode): ContractDefinition | undefined {
  const { catalog } = context.policy;
  const terms = latestAttempt(run, node)?.terms;
  if (terms?.agent !== node.step.agent) return contractFor(catalog, node.step.agent, node.step.contract);
  return terms.contract === undefined ? undefined : catalog.Contract.get(terms.contract);
}

/** A gateway can't look a contract up, and a model must be told its schema. No other agent's tasks grow by it. */
export function withPromise(
  briefing: Briefing | undefined,
  { context }: Recorder,
  agent: string,
  contract: ContractDefinition | undefined,
): Briefing | undefined {
  if (!contract || context.policy.catalog.Agent.get(agent)?.model === undefined) return briefing;
  const promised = { output: contract.output, declaration: contract.declaration };
  return Object.assign({}, briefing, { promised });
}

export function breachOfSchema(
  contract: ContractDefinition | undefined,
  side: 'input' | 'output',
  payload: Payload,
): Failure | undefined {
  const schema = contract?.[side];
  const misfit = schema === undefined ? undefined : misfitOf(schema, payload.value, side);
  return (
    contract && misfit && failure('contract-breach', `The ${side} breaks ${contract.name}: ${misfit.message}`)
  );
}

/** Its words hold no declared value, so that the same breach reads the same. */
export function breachOfDeclaration(
  contract: ContractDefinition | undefined,
  declared: Declaration = {},
  now: number,
): Failure | undefined {
  if (!contract?.declaration) return undefined;
  const { required, minConfidence } = contract.declaration;
  const breach = (why: string): Failure =>
    failure('contract-breach', `The declaration breaks ${contract.name}: ${why}.`);
  const isDue = (field: keyof Declaration): boolean =>
    required === true || (field === 'confidenceScore' && minConfidence !== undefined);
  const missing = DECLARED.filter((field) => isDue(field) && declared[field] === undefined);
  if (missing.length > 0) return breach(`it lacks ${missing.join(', ')}`);
  if ((declared.confidenceScore ?? 1) < (minConfidence ?? 0))
    return breach(`its confidenceScore is below ${minConfidence ?? 0}`);
  return (expiryOf(contract, declared) ?? Infinity) <= now
    ? breach('its expirationTimestamp has passed')
    : undefined;
}

/** A declaration binds only where a contract asks for one. */
export const expiryOf = (
  contract: ContractDefinition | undefined,
  declared: Declaration | undefined,
): number | undefined =>
  contract?.declaration && declared?.expirationTimestamp !== undefined
    ? Date.parse(declared.expirationTimestamp)
    : undefined;
