import type { Catalog } from '../catalog.js';
import type { WorkflowDefinition } from '../definition.js';
import type { Meter } from '../meter.js';
import { listed, nameOfStep, pathOfStep, type Finding } from './finding.js';
import { agentsServing, versionServed } from './lookup.js';
import { absenceOf, describeAbsence } from './presence.js';
import type { Usage } from './usage.js';
import type { Work } from './work.js';

/** The end of a sentence that begins with the step. */
function mismatchIn(catalog: Catalog, work: Work): string | undefined {
  if (work.kind === 'route') {
    return agentsServing(catalog, work.contract).length > 0
      ? undefined
      : `needs ${work.contract}, which no agent serves. Add it to an Agent's "serves".`;
  }
  const { agent, contract } = work;
  const serves = catalog.Agent.get(agent)?.serves ?? [];
  if (contract === undefined) {
    return serves.length > 1
      ? `names no contract, and the agent "${agent}" serves several: ${listed(serves)}. Choose one with "contract".`
      : undefined;
  }
  return versionServed(catalog, agent, contract)
    ? undefined
    : `needs ${contract}, which the agent "${agent}" does not serve. It serves ${listed(serves) || 'no contract'}.`;
}

export function* unservedSteps(workflow: string, { tasks }: Usage, catalog: Catalog): Iterable<Finding> {
  for (const { trail, work } of tasks) {
    const mismatch = mismatchIn(catalog, work);
    const place = {
      path: pathOfStep(trail),
      text: work.kind === 'task' ? (work.contract ?? work.agent) : work.contract,
    };
    if (mismatch)
      yield { weight: 'mistake', message: `${nameOfStep(workflow, trail)} ${mismatch}`, ...place };
  }
}

/** A field counts as there if any of the values that may stand in its place has it. */
export function* unknownFields(
  workflow: WorkflowDefinition,
  { reads }: Usage,
  meter: Meter,
): Iterable<Finding> {
  for (const { trail, text, isGuarded, origins } of reads) {
    const absences = origins.map(
      (origin) =>
        origin && absenceOf(origin.contract ? origin.contract.output : workflow.input, origin.keys, meter),
    );
    const [origin] = origins;
    const [absence] = absences;
    if (!origin || !absence || absences.includes(undefined)) continue;
    const { contract, keys } = origin;
    const lack = describeAbsence(absence, contract ? 'output' : 'input', keys);
    yield {
      weight: !isGuarded && absences.every((one) => one?.isCertain) ? 'mistake' : 'warning',
      message: `${nameOfStep(workflow.name, trail)} reads an unknown field: ${contract?.name ?? "the workflow's schema"} ${lack}`,
      path: pathOfStep(trail),
      text,
    };
  }
}
