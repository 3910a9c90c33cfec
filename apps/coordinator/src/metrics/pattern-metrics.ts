import { type Node, parentPath, type Run } from '#engine';
import { BY_AGENT, BY_NAMESPACE, type Instruments } from '#service';
import type { EventFeed } from './event-feed.js';
import { agentOf, codeLabel, reasonLabel } from './labels.js';

const REQUESTS = ['delegate', 'consult', 'ask', 'wait', 'authorize'] as const;

const parentOf = (run: Run, path: string): Node | undefined => run.nodes.get(parentPath(path));

export function countVotesAndVerdicts(make: Instruments, { runs }: EventFeed): void {
  const votes = make.counter(
    'muster_votes_total',
    { ...BY_NAMESPACE, outcome: ['decided', 'no-consensus', 'vetoed'] },
    'Votes that were tallied.',
  );
  const missed = make.counter(
    'muster_votes_missed_total',
    BY_AGENT,
    'Voters that failed, missed the deadline or gave no value.',
  );
  const verdicts = make.counter(
    'muster_verdicts_total',
    { ...BY_AGENT, verdict: ['pass', 'fail'] },
    "Verifiers' verdicts.",
  );
  runs.on('vote-tallied', ({ node, data }, muster_namespace, run) => {
    // The commit that tallies a vote also closes its step.
    const isVetoed = run.nodes.get(node)?.outcome?.error?.code === 'vetoed';
    votes.inc({
      muster_namespace,
      outcome: data.decision ? 'decided' : isVetoed ? 'vetoed' : 'no-consensus',
    });
  });
  runs.on('vote-missed', ({ data: { agent } }, muster_namespace) => missed.inc({ muster_namespace, agent }));
  runs.on('verdict-given', ({ data: { agent, pass } }, muster_namespace) =>
    verdicts.inc({ muster_namespace, agent, verdict: pass ? 'pass' : 'fail' }),
  );
}

export function countCrewsAndCycles(make: Instruments, { runs }: EventFeed): void {
  const handoffs = make.counter(
    'muster_handoffs_total',
    { ...BY_NAMESPACE, from: 'as-seen', to: 'as-seen' },
    'Handoffs within crews.',
  );
  const refused = make.counter(
    'muster_handoffs_refused_total',
    { ...BY_NAMESPACE, from: 'as-seen', code: 'as-seen' },
    'Handoffs that were refused to their sender.',
  );
  const escalations = make.counter(
    'muster_cycle_escalations_total',
    { ...BY_NAMESPACE, planner: 'as-seen', reason: 'as-seen' },
    'Cycles that stopped to ask a person, for a reason such as `round-limit`, `over-budget` or `deadlock`.',
  );
  runs.on('task-handed-off', ({ data: { from, to } }, muster_namespace) =>
    handoffs.inc({ muster_namespace, from, to }),
  );
  // Here `to` is whatever the agent wrote.
  runs.on('handoff-refused', ({ data: { from, error } }, muster_namespace) =>
    refused.inc({ muster_namespace, from, code: codeLabel(error.code) }),
  );
  runs.on('review-opened', ({ node, data }, muster_namespace, run) => {
    const step = parentOf(run, node)?.step;
    if (step?.kind === 'cycle')
      escalations.inc({ muster_namespace, planner: step.planner.agent, reason: reasonLabel(data.reason) });
  });
}

export function countTurns(make: Instruments, { runs }: EventFeed): void {
  const requests = make.counter(
    'muster_task_requests_total',
    { ...BY_AGENT, type: REQUESTS },
    "What the agent's tasks suspended for.",
  );
  const interrupts = make.counter('muster_interrupts_total', BY_AGENT, 'Tasks that were interrupted.');
  runs.on('step-opened', ({ node: path, data }, muster_namespace, run) => {
    const node = data.request === undefined ? undefined : run.nodes.get(path);
    if (node) requests.inc({ muster_namespace, agent: agentOf(parentOf(run, path)), type: requestOf(node) });
  });
  runs.on('task-interrupted', ({ node }, muster_namespace, run) =>
    interrupts.inc({ muster_namespace, agent: agentOf(run.nodes.get(node)) }),
  );
}

/** The type of the request that opened this step. Of the two that open a task, only a delegation has a brief. */
function requestOf({ step, opening }: Node): (typeof REQUESTS)[number] {
  if (step.kind === 'task') return opening.briefing ? 'delegate' : 'consult';
  if (step.kind !== 'review') return 'wait';
  return opening.asking?.code === 'auth-required' ? 'authorize' : 'ask';
}
