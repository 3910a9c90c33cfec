import { isObject } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { AgentDefinition, ContractDefinition, Deprecation } from '../definition.js';
import type { Template } from '../step.js';
import { EVERY, isWithin } from './field-path.js';
import { nameOfStep, pathOfStep, type Finding } from './finding.js';
import { resolveContract } from './lookup.js';
import type { Usage } from './usage.js';
import { contractsOf } from './work.js';

/** `user` is the start of a sentence, such as `The agent "triage" serves`. */
function notice(
  user: string,
  { name }: ContractDefinition,
  { field, sunset, note }: Deprecation,
  nowMs: number | undefined,
): Pick<Finding, 'weight' | 'message'> {
  const isPast = nowMs !== undefined && nowMs >= Date.parse(sunset);
  const what = `${user} ${field === undefined ? name : `${field} of ${name}`}, which is deprecated.`;
  const when = isPast
    ? `Its sunset was on ${sunset}, so no new or changed definition may use it.`
    : `From its sunset on ${sunset}, a new or changed definition that uses it is refused.`;
  return { weight: isPast ? 'sunset' : 'warning', message: [what, when, note].filter(Boolean).join(' ') };
}

/** Whether an input, as it is written out, has this field. */
function spellsOut(template: Template | undefined, [key, ...rest]: string[]): boolean {
  if (key === undefined) return template !== undefined;
  if (!Array.isArray(template) && !isObject(template)) return false;
  return Object.entries(template).some(
    ([name, part]) => (key === EVERY || key === name) && spellsOut(part, rest),
  );
}

export function* deprecatedInWorkflow(
  workflow: string,
  { tasks, reads }: Usage,
  catalog: Catalog,
  nowMs?: number,
): Iterable<Finding> {
  for (const { trail, work, input } of tasks) {
    for (const contract of contractsOf(catalog, work).filter((one) => one !== undefined)) {
      for (const deprecation of contract.deprecated ?? []) {
        const { field } = deprecation;
        if (field !== undefined && !spellsOut(input === undefined ? {} : { input }, field.split('.')))
          continue;
        const user = `${nameOfStep(workflow, trail)} ${field === undefined ? 'uses' : 'sends'}`;
        yield { ...notice(user, contract, deprecation, nowMs), path: pathOfStep(trail) };
      }
    }
  }
  for (const { trail, text, origins } of reads) {
    for (const { contract, keys } of origins.filter((one) => one !== undefined)) {
      for (const deprecation of contract?.deprecated ?? []) {
        if (!contract || !deprecation.field || !isWithin(['output', ...keys], deprecation.field.split('.')))
          continue;
        const user = `${nameOfStep(workflow, trail)} reads`;
        yield { ...notice(user, contract, deprecation, nowMs), path: pathOfStep(trail), text };
      }
    }
  }
}

export function* deprecatedInAgent(
  agent: AgentDefinition,
  catalog: Catalog,
  nowMs?: number,
): Iterable<Finding> {
  for (const reference of agent.serves ?? []) {
    const contract = resolveContract(catalog, reference);
    const deprecation = contract?.deprecated?.find(({ field }) => field === undefined);
    if (!contract || !deprecation) continue;
    const user = `The agent "${agent.name}" serves`;
    yield { ...notice(user, contract, deprecation, nowMs), path: ['serves'], text: reference };
  }
}
