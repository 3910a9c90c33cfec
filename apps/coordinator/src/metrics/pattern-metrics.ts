import type { Run, RunEvent } from '#engine';
import { codeLabel } from './code-label.js';
import type { Instruments } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  votes: make.counter('muster_votes_total', ['namespace', 'outcome'], 'Votes that were tallied.'),
  missedVotes: make.counter(
    'muster_votes_missed_total',
    ['namespace', 'agent'],
    'Voters that failed, missed the deadline or gave no value.',
  ),
  verdicts: make.counter('muster_verdicts_total', ['namespace', 'agent', 'verdict'], "Verifiers' verdicts."),
  handoffs: make.counter('muster_handoffs_total', ['namespace', 'from', 'to'], 'Handoffs within crews.'),
  refusedHandoffs: make.counter(
    'muster_handoffs_refused_total',
    ['namespace', 'from', 'code'],
    'Handoffs that were refused to their sender.',
  ),
  escalations: make.counter(
    'muster_cycle_escalations_total',
    ['namespace', 'planner', 'reason'],
    'Cycles that stopped to ask a person.',
  ),
  requests: make.counter(
    'muster_task_requests_total',
    ['namespace', 'agent', 'type'],
    'Requests for which tasks suspended.',
  ),
  interrupts: make.counter('muster_interrupts_total', ['namespace', 'agent'], 'Tasks that were interrupted.'),
});

type Node = NonNullable<ReturnType<Run['nodes']['get']>>;

/** Counts how agents work together. */
export class PatternMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, run: Run, event: RunEvent): void {
    const { of } = this;
    switch (event.type) {
      case 'vote-tallied': {
        // The commit that tallies a vote also closes its step.
        const isVetoed = run.nodes.get(event.node)?.outcome?.error?.code === 'vetoed';
        const outcome = event.data.decision ? 'decided' : isVetoed ? 'vetoed' : 'no-consensus';
        of.votes.inc({ namespace, outcome });
        break;
      }
      case 'vote-missed':
        of.missedVotes.inc({ namespace, agent: event.data.agent });
        break;
      case 'verdict-given':
        of.verdicts.inc({ namespace, agent: event.data.agent, verdict: event.data.pass ? 'pass' : 'fail' });
        break;
      case 'task-handed-off':
        of.handoffs.inc({ namespace, from: event.data.from, to: event.data.to });
        break;
      case 'handoff-refused':
        // Here `to` is whatever the agent wrote.
        of.refusedHandoffs.inc({ namespace, from: event.data.from, code: codeLabel(event.data.error.code) });
        break;
      case 'review-opened': {
        const step = parentOf(run, event.node)?.step;
        if (step?.kind === 'cycle')
          of.escalations.inc({ namespace, planner: step.planner.agent, reason: event.data.reason });
        break;
      }
      case 'step-opened': {
        const node = event.data.request === undefined ? undefined : run.nodes.get(event.node);
        if (node)
          of.requests.inc({ namespace, agent: agentOf(parentOf(run, node.path)), type: typeOf(node) });
        break;
      }
      case 'task-interrupted':
        of.interrupts.inc({ namespace, agent: agentOf(run.nodes.get(event.node)) });
        break;
      default:
    }
  }
}

const parentOf = (run: Run, path: string): Node | undefined =>
  run.nodes.get(path.slice(0, Math.max(0, path.lastIndexOf('/'))));

const agentOf = (node: Node | undefined): string => (node?.step.kind === 'task' ? node.step.agent : '');

/** The type of the request that opened this step. Of the two that open a task, only a delegation has a brief. */
function typeOf({ step, opening }: Node): string {
  if (step.kind === 'task') return opening.briefing ? 'delegate' : 'consult';
  if (step.kind !== 'review') return 'wait';
  return opening.asking?.code === 'auth-required' ? 'authorize' : 'ask';
}
