import { type Briefing, isObject, type Json, type Payload } from '#contracts';
import type { RunEvent } from '#engine';
import { aside, count, formatFailure, formatGrant, glimpse, listed, percent } from './format.js';
import { green, red, type Span, yellow } from './terminal.js';

/** In a view, a payload is plain JSON. In a verifier's event it is a mask, whatever shape it had. */
const jsonOf = (payload: Payload | undefined): Json | undefined => payload as Json | undefined;

function fieldsOf(payload: Payload | undefined): Record<string, Json | undefined> {
  const value = jsonOf(payload);
  return isObject(value) ? value : {};
}

type Story = Span[] | undefined;
type Stories = {
  [Type in RunEvent['type']]?: (data: Extract<RunEvent, { type: Type }>['data'], node: string) => Story;
};

/** The events that can be told with no memory of earlier ones. */
const STORIES = {
  'budget-raised': ({ budget }) => [`budget raised to ${formatGrant(budget) ?? 'nothing'}`],
  'step-opened': ({ briefing }) => tellOfFeedback(fieldsOf(briefing)),
  'step-closed': ({ output }, node) => (/(?:^|\/)plan-\d+$/.test(node) ? tellOfPlan(output) : undefined),
  'seam-crossed': ({ from, snapshot }) => [
    `reads the work of ${from}`,
    aside(`snapshot ${glimpse(snapshot, 60)}`),
  ],

  'note-added': ({ note }) => [`notes ${glimpse(note, 160)}`],
  'tool-called': ({ tool, args, error, repeats, isOutOfBrief }) => [
    `calls ${tool}${args === undefined ? '' : ` ${glimpse(args, 60)}`}`,
    error ? red(`, which fails: ${formatFailure(error)}`) : '',
    repeats ? yellow(`, as in event ${repeats}`) : '',
    isOutOfBrief ? yellow(', outside its brief') : '',
  ],
  'trace-read': ({ args, found }) => [
    `reads the trace for ${glimpse(args, 80)}`,
    aside(`${found.length} found`),
  ],

  'step-superseded': ({ because }) => [yellow('to be done again'), `: ${because.code}`],
  'expiry-waived': () => [yellow('goes on with a result that has expired')],
  'review-reused': ({ review }) => ['a person has passed the same before', aside(`event ${review}`)],
  'review-reminder': ({ count: times }) => [yellow('still needs a person'), aside(`reminder ${times}`)],
  'review-approved': ({ count: given, quorum, output, reason }) => [
    `${output === undefined ? 'approval' : 'corrected, which is approval'} ${given} of ${quorum}`,
    reason ? `: ${reason}` : '',
  ],
  'access-denied': ({ action, by, error }) => [
    red(`${action} denied${by && ` to ${by}`}`),
    `: ${error.message}`,
  ],
  'push-registered': ({ origin }) => [`push notifications go to ${origin}`],
  'push-removed': ({ registration, code }) => [
    `push notifications end: ${code}`,
    aside(`event ${registration}`),
  ],
  'answer-addressed': ({ review }) => [`an A2A message answers the review ${review}`],
  'task-authorized': ({ grant, by }) => [`given the grant ${grant}${by && ` by ${by}`}`],

  'drift-detected': ({ agent, name, believed, current, peer }) => [
    red('drift'),
    `: ${agent} has ${name} at ${believed}, and ${peer === undefined ? `${current} is published` : `${peer} at ${current}`}`,
  ],
  'watch-tripped': ({ watch, from, moved, expected, missing }) => [
    red(`watch ${watch} tripped`),
    missing === undefined
      ? `: moved ${moved ?? 'a masked distance'} since ${from}, and should move ${expected}`
      : `: ${missing} lacks the field`,
  ],
  'reload-wanted': ({ agent }) => [yellow(`${agent} must reload`)],
  'reload-begun': ({ agent }) => [`${agent} is paused until it has reloaded`],

  'run-frozen': ({ scope, reason, by }) => [
    yellow(scope === 'run' ? 'frozen' : `frozen with its ${scope}`),
    `: ${reason}`,
    aside(by),
  ],
  'freeze-narrowed': ({ freezes }) => [`is still held by freeze ${freezes.join(' and ')}`],
  'run-resumed': () => [green('resumed')],
  'task-frozen': ({ reason }) => [yellow('frozen with its agent'), `: ${reason}`],
  'task-resumed': () => [green('resumed with its agent')],
  'step-held': ({ state }) => [state ? `is held, and will close as ${state}` : 'is held before it starts'],
  'step-taken-over': ({ path, action, expected, agent }) => [
    yellow(`${path || 'the task'} taken over`),
    `: ${action}`,
    aside(agent ?? glimpse(expected)),
  ],
  'takeover-compared': () => ['expected has been compared with actual'],
  'takeover-closed': ({ reason }) => [`takeover closed: ${reason}`],
  'result-kept': () => undefined,
  'step-reused': ({ from, isSupplied }) => [
    isSupplied ? 'has the output that a person gave' : `keeps its result from ${from ?? 'before'}`,
  ],

  'handoff-refused': ({ to, error }) => [red(`handoff to ${glimpse(to, 40)} refused`), `: ${error.message}`],
  'control-returned': ({ from, to, because, detail }) => [
    `control returns to ${to}: ${from} `,
    because === 'exit-unmet' ? 'finished without meeting "exit"' : 'met "returnWhen"',
    aside(detail),
  ],

  'request-answered': ({ key, output, error }) =>
    error
      ? [yellow(`"${key}" has no answer`), `: ${formatFailure(error)}`]
      : [`"${key}" is answered`, aside(glimpse(output))],
  'task-instructed': ({ instructions }) => [`instructed: ${glimpse(instructions)}`],
  'task-gathered': ({ briefing }) => tellOfReading(fieldsOf(briefing)),
  'task-called': ({ op, key }) => [`called ${op} as "${key}"`],

  'vote-cast': ({ agent, value }) => [`${agent} votes ${glimpse(value)}`],
  'vote-missed': ({ agent, code }) => [yellow(`${agent} gave no vote`), `: ${code}`],
  'vote-tallied': ({ decision, asked, achievedMajority, requiredMajority }) => {
    const share = `${Math.round(achievedMajority * asked)} of ${count(asked, 'vote')}`;
    const needed = aside(`${percent(requiredMajority)} needed`);
    if (decision !== undefined) return [green(`decided ${glimpse(decision)}`), ` by ${share}`, needed];
    return achievedMajority > requiredMajority
      ? [red('no decision'), `, despite ${share} for one value`, needed]
      : [red('no decision'), `: the most for one value is ${share}`, needed];
  },
  'verdict-given': ({ agent, round, score, pass }) => [
    pass ? green(`${agent} passes the work`) : red(`${agent} fails the work`),
    aside(`round ${round}`, `score ${score}`),
  ],
} satisfies Stories;

type Told = Extract<RunEvent, { type: keyof typeof STORIES }>;

export const hasStory = (event: RunEvent): event is Told => Object.hasOwn(STORIES, event.type);

export function storyOf(event: RunEvent): Story {
  if (!hasStory(event)) return undefined;
  // The compiler can't see that an event's type and its data go together.
  return (STORIES[event.type] as (data: unknown, node: string) => Story)(event.data, event.node);
}

function tellOfFeedback({ feedback }: Briefing): Story {
  return feedback && [yellow('asked again'), `: ${feedback.message}`, aside(feedback.hints?.join(' '))];
}

function tellOfPlan(output: Payload | undefined): Story {
  const { tasks, conflict = null } = fieldsOf(output);
  if (!Array.isArray(tasks) || tasks.length === 0) return undefined;
  const keys = tasks.map((task) => glimpse(isObject(task) ? (task.key ?? null) : task, 40));
  const plans = `plans ${glimpse(listed(keys))}`;
  return conflict === null ? [plans] : [plans, yellow(`, to settle a conflict: ${glimpse(conflict, 160)}`)];
}

function tellOfReading({ mail = [], topics = [], history = [] }: Briefing): Story {
  const sizes = { message: mail.length, 'topic message': topics.length, 'earlier turn': history.length };
  const parts = Object.entries(sizes).flatMap(([noun, size]) => (size > 0 ? [count(size, noun)] : []));
  return parts.length > 0 ? [`comes with ${parts.join(', ')}`] : undefined;
}
