import { type Briefing, isObject, type Json, type Payload } from '#contracts';
import type { RunEvent } from '#engine';
import { aside, count, formatFailure, formatGrant, glimpse, listed } from './format.js';
import { green, red, type Span, yellow } from './terminal.js';

/** In a view, a payload is plain JSON. In a verifier's event it is a mask, whatever shape it had. */
const jsonOf = (payload: Payload | undefined): Json | undefined => payload as Json | undefined;

function fieldsOf(payload: Payload | undefined): Record<string, Json | undefined> {
  const value = jsonOf(payload);
  return isObject(value) ? value : {};
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** What an event says of how agents work together, if anything. It needs no memory of earlier events. */
export function tellOfPattern(event: RunEvent): Span[] | undefined {
  switch (event.type) {
    case 'budget-raised':
      return [`budget raised to ${formatGrant(event.data.budget) ?? 'nothing'}`];
    case 'step-opened':
      return tellOfFeedback(fieldsOf(event.data.briefing));
    case 'step-closed':
      return /(?:^|\/)plan-\d+$/.test(event.node) ? tellOfPlan(event.data.output) : undefined;

    case 'handoff-refused':
      return [red(`handoff to ${glimpse(event.data.to, 40)} refused`), `: ${event.data.error.message}`];
    case 'control-returned': {
      const { from, to, because, detail } = event.data;
      const why =
        because === 'exit-unmet' ? `${from} finished without meeting "exit"` : `${from} met "returnWhen"`;
      return [`control returns to ${to}: ${why}`, aside(detail)];
    }

    case 'request-answered': {
      const { key, output, error } = event.data;
      return error
        ? [yellow(`"${key}" has no answer`), `: ${formatFailure(error)}`]
        : [`"${key}" is answered`, aside(glimpse(output))];
    }
    case 'task-instructed':
      return [`instructed: ${glimpse(event.data.instructions)}`];
    case 'task-gathered':
      return tellOfReading(fieldsOf(event.data.briefing));
    case 'task-called':
      return [`called ${event.data.op} as "${event.data.key}"`];

    case 'vote-cast':
      return [`${event.data.agent} votes ${glimpse(event.data.value)}`];
    case 'vote-missed':
      return [yellow(`${event.data.agent} gave no vote`), `: ${event.data.code}`];
    case 'vote-tallied': {
      const { decision, asked, achievedMajority, requiredMajority } = event.data;
      const share = `${Math.round(achievedMajority * asked)} of ${count(asked, 'vote')}`;
      const needed = aside(`${percent(requiredMajority)} needed`);
      return decision === undefined
        ? [red('no decision'), `: the most for one value is ${share}`, needed]
        : [green(`decided ${glimpse(decision)}`), ` by ${share}`, needed];
    }
    case 'verdict-given': {
      const { agent, round, score, pass } = event.data;
      return [
        (pass ? green : red)(`${agent} ${pass ? 'passes' : 'fails'} the work`),
        aside(`round ${round}`, `score ${score}`),
      ];
    }
    case 'seam-crossed':
      return [`reads the work of ${event.data.from}`, aside(`snapshot ${glimpse(event.data.snapshot, 60)}`)];
    default:
      return undefined;
  }
}

function tellOfFeedback({ feedback }: Briefing): Span[] | undefined {
  return feedback && [yellow('asked again'), `: ${feedback.message}`, aside(feedback.hints?.join(' '))];
}

function tellOfPlan(output: Payload | undefined): Span[] | undefined {
  const { tasks, conflict = null } = fieldsOf(output);
  if (!Array.isArray(tasks) || tasks.length === 0) return undefined;
  const keys = tasks.map((task) => glimpse(isObject(task) ? (task.key ?? null) : task, 40));
  const plans = `plans ${glimpse(listed(keys))}`;
  return conflict === null ? [plans] : [plans, yellow(`, to settle a conflict: ${glimpse(conflict, 160)}`)];
}

function tellOfReading({ mail = [], topics = [], history = [] }: Briefing): Span[] | undefined {
  const sizes = { message: mail.length, 'topic message': topics.length, 'earlier turn': history.length };
  const parts = Object.entries(sizes).flatMap(([noun, size]) => (size > 0 ? [count(size, noun)] : []));
  return parts.length > 0 ? [`comes with ${parts.join(', ')}`] : undefined;
}
