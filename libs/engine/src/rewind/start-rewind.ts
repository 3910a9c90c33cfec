import { type Principal, Refusal, type WorldModel } from '#contracts';
import type { StartRun } from '../commands.js';
import { authorityOfRun, narrowed, submitterOf, tierOf } from '../kernel/authority.js';
import { latestAttempt, type Run } from '../kernel/run.js';
import { contextBelow } from '../kernel/trace-context.js';
import { currentNodes } from './reach.js';

/**
 * The run as it was submitted, with the definitions that it had. It still acts for its submitter, within the
 * grants of both. Throws a refusal.
 */
export function startOfRewind(run: Run, rewinder: Principal): StartRun {
  if (run.terms.isCritical)
    throw new Refusal(
      'invalid-request',
      `The run ${run.id} does the work of a critical step. Rewind the run that started it.`,
    );
  // What is left says how the run was started, and holds for the new one too.
  const {
    format,
    secret,
    workflow,
    agent,
    startAtMs,
    origin,
    ancestors,
    isUncounted,
    keyStem,
    principal,
    ...terms
  } = run.terms;
  const { chain, grants } = authorityOfRun(run);
  return {
    type: 'start',
    target: workflow === undefined ? { agent: run.name } : { workflow },
    ...terms,
    trace: contextBelow(run),
    tier: tierOf(run),
    principal: principal ?? { name: submitterOf(run) ?? rewinder.name, roles: [] },
    authority: {
      chain: chain.includes(rewinder.name) ? chain : [...chain, rewinder.name],
      grants: narrowed(grants, rewinder.grants),
    },
  };
}

/** The tasks whose results rest on this version of a source, and the child runs, which may have some too. */
export function relianceOn(
  run: Run,
  source: string,
  version: string,
): { steps: string[]; children: { run: string; path: string }[] } {
  const nodes = currentNodes(run);
  const steps = nodes.filter((node) => {
    const model = (node.reuse ?? latestAttempt(run, node)?.end)?.worldModel?.value as WorldModel | undefined;
    return node.outcome?.output !== undefined && model?.sources?.[source] === version;
  });
  return {
    steps: steps.map(({ path }) => path),
    children: nodes.flatMap(({ child, path }) => (child ? [{ run: child.run, path }] : [])),
  };
}
