import { type Belief, type DeviationView, type Payload, quoted, worldModelOf } from '#contracts';
import type { Change, EventOf, RunEvent } from '../kernel/events.js';
import type { Node } from '../kernel/node.js';
import { ROOT } from '../kernel/path.js';
import { latestAttempt, type Run } from '../kernel/run.js';
import { isQuestion } from '../leaves/review.js';
import { authorOfInput, authorOfOutput } from './authors.js';
import { differingFields, shownModel, shownText } from './discretion.js';

export type Description = Pick<
  DeviationView,
  'kind' | 'agent' | 'worldModel' | 'cause' | 'source' | 'fields' | 'step' | 'reason' | 'run'
>;

export interface Finding {
  beganAtMs: number;
  /** Asked once the whole decision is known, and with it all that the veil must mask. */
  describe: () => Description;
}

const VERDICTS = {
  correct: 'A reviewer corrected it',
  reject: 'A reviewer rejected it',
  approve: 'A reviewer approved it in spite of a difference or a warning',
};

const TAKEOVERS: Record<Change['action'], string> = {
  supply: 'A person supplied its output',
  edit: 'A person edited its input',
  reassign: 'A person gave it to another agent',
  skip: 'A person skipped it',
  retry: 'A person had it done again',
};

export const causeWith = (what: string, fields: string[] = []): string =>
  fields.some(Boolean) ? `${what}: ${fields.toSorted().join(', ')}.` : `${what}.`;

export const ofDrift = ({
  of,
  name,
  believed,
  current,
}: Omit<Belief, 'version'> & Record<'believed' | 'current', string>) => ({
  cause: `It worked from version ${quoted(believed)} of ${name ? `the ${of === 'rules' ? 'rule set' : of} ${quoted(name)}` : 'its rules'}, and not ${quoted(current)}.`,
  source: name || undefined,
  worldModel: worldModelOf([{ of, name, version: believed }]),
});

/** Who did a task's latest attempt, and what they believed. It stays true when the task is done again. */
export function blameOn(run: Run, task: Node | undefined): () => Pick<Description, 'agent' | 'worldModel'> {
  const attempt = task && latestAttempt(run, task);
  const agent = attempt?.terms.agent ?? (task?.step.kind === 'task' ? task.step.agent : undefined);
  return () => ({ agent, worldModel: shownModel(run, (attempt?.end ?? task?.reuse)?.worldModel) });
}

/** The deviation that this event shows, if it shows one. The run is as it was just after it. */
export function findingIn(run: Run, event: RunEvent): Finding | undefined {
  switch (event.type) {
    case 'drift-detected': {
      const { agent, path: step, sinceMs } = event.data;
      const blame = blameOn(run, run.nodes.get(step));
      const drift = ofDrift(event.data);
      return {
        beganAtMs: sinceMs,
        describe: () => ({
          kind: 'drift',
          ...drift,
          agent,
          step,
          worldModel: blame().worldModel ?? drift.worldModel,
        }),
      };
    }
    case 'watch-tripped':
      return inWatch(run, event);
    case 'review-decided':
      return inReview(run, run.nodes.get(event.node), event.data);
    case 'step-taken-over':
      return inTakeover(run, event.data, event.at);
    case 'step-closed':
    case 'run-closed':
      return event.data.error && inFailure(run, run.nodes.get(event.node), event.data.error.code);
    default:
      return undefined;
  }
}

function inReview(
  run: Run,
  node: Node | undefined,
  { verdict, reason, wasWarned }: NonNullable<Node['decision']>,
): Finding | undefined {
  // At the root is only a question of Muster's own, which is about no agent's work.
  if (!node || node.path === ROOT || isQuestion(node) || (verdict === 'approve' && !wasWarned))
    return undefined;
  const blame = blameOn(run, authorOfInput(run, node));
  const wanted = (): Payload | undefined =>
    verdict === 'correct' ? (node.outcome ?? node.held)?.output : node.review?.expected;
  return {
    beganAtMs: node.openedAt,
    describe() {
      const fields = differingFields(run, node.input, wanted());
      return {
        kind: 'review',
        ...blame(),
        cause: causeWith(VERDICTS[verdict], fields),
        fields,
        step: node.path,
        reason: verdict === 'correct' ? undefined : reason && shownText(run, reason),
      };
    },
  };
}

/** How far the field moved is left in the trace: it differs with each repeat, and can give a value away. */
function inWatch(run: Run, { data, at }: EventOf<'watch-tripped'>): Finding {
  const { watch, to: step, expected, missing } = data;
  const node = run.nodes.get(step);
  const blame = blameOn(run, node && authorOfOutput(run, node));
  const how = missing === undefined ? `its field should have moved by ${expected}` : 'its field is missing';
  const cause = `The watch ${quoted(watch)} tripped: ${how}.`;
  return { beganAtMs: node?.openedAt ?? at, describe: () => ({ kind: 'watch', ...blame(), cause, step }) };
}

function inTakeover(run: Run, { path, action, expected, actual }: Change, at: number): Finding {
  const node = run.nodes.get(path);
  const blame = blameOn(run, node && authorOfOutput(run, node));
  return {
    beganAtMs: node?.openedAt ?? at,
    describe() {
      const fields = differingFields(run, actual, expected);
      return {
        kind: 'takeover',
        ...blame(),
        cause: causeWith(TAKEOVERS[action], fields),
        fields,
        step: path,
      };
    },
  };
}

/** Only where it arose, and not in the steps around. A failure's message can quote a payload, so it is left in the trace. */
function inFailure(run: Run, node: Node | undefined, code: string): Finding | undefined {
  const isBreach = code === 'contract-breach' && node?.step.kind === 'task';
  const isUnverified = code === 'verification-failed' && node?.step.kind === 'verify';
  if (!isBreach && !isUnverified) return undefined;
  const blame = blameOn(run, authorOfOutput(run, node));
  const contract = latestAttempt(run, node)?.terms.contract;
  const cause = isBreach
    ? `Its task ended in a breach of ${contract ?? 'its contract'}.`
    : 'Its work did not pass verification.';
  return { beganAtMs: node.openedAt, describe: () => ({ kind: code, ...blame(), cause, step: node.path }) };
}
