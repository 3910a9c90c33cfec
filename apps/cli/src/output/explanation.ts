import type { ExplainedStep, Explanation, Relation } from '#contracts';
import { aside, count, formatFailure, formatUsage, glimpse, listed, percent, stateSpan } from './format.js';
import { bold, dim, stdout } from './terminal.js';

const VALUE_LENGTH = 140;
const LABEL_WIDTH = 12;

const RELATIONS: Record<Relation, string> = {
  input: 'input from',
  after: 'after',
  part: 'made of',
  'child-run': 'ran as',
  'kept-from': 'kept from',
  'asked-by': 'asked by',
};

const value = (json: unknown): string | undefined =>
  json === undefined ? undefined : glimpse(json, VALUE_LENGTH);

/** Steps are numbered, and each names its causes by their numbers. */
export function printExplanation({ run, items, cut, missingRuns }: Explanation, limit: number): void {
  const names = new Map(items.map((item, index) => [item.action, `[${index + 1}] ${titleOf(item)}`]));
  for (const [index, item] of items.slice(0, limit).entries()) {
    if (index > 0) stdout.line();
    const place = aside(item.kind, item.run !== run && `in ${item.run}`, item.closedAt);
    stdout.line(bold(names.get(item.action) ?? ''), ' ', stateSpan(item.state), place);
    for (const [label, text] of [...factsOf(item), ...causesOf(item, names)])
      if (text !== undefined) stdout.line('    ', dim(label.padEnd(LABEL_WIDTH)), text);
  }
  if (items.length > limit)
    stdout.line(`There are ${count(items.length - limit, 'more step')}. Raise --limit.`);
  if (cut) stdout.line('Some causes are left out. Explain one of the steps above to see its own.');
  if (missingRuns.length > 0)
    stdout.line(`These runs hold causes, and are no longer kept: ${missingRuns.join(', ')}`);
}

const titleOf = ({ path, agent }: ExplainedStep): string => path || (agent ?? 'the run');

type Row = [label: string, text: string | undefined];

function factsOf(step: ExplainedStep): Row[] {
  const { decidedBy, error, vote, review, verdicts = [], changes = [], attempt = 1, build } = step;
  const terms = [
    attempt > 1 && `attempt ${attempt}`,
    step.contract,
    build && `build ${build}`,
    formatUsage(step.usage),
  ];
  const isByItsAgent = decidedBy?.kind === 'agent';
  const who = (isByItsAgent ? `agent ${step.agent ?? ''}` : undefined) ?? listed(decidedBy?.names ?? []);
  const because = (reason: string | undefined): string =>
    reason === undefined ? '' : `: ${glimpse(reason, VALUE_LENGTH)}`;
  return [
    ['decided by', who && [who, ...(isByItsAgent ? terms : [])].filter(Boolean).join(', ')],
    ['agent', isByItsAgent ? undefined : step.agent],
    ['for', step.authority?.chain.join(' > ')],
    ['input', value(step.input)],
    ['output', value(step.output)],
    ['error', error && formatFailure(error)],
    ['handed to', step.handedOffTo],
    ['confidence', step.confidence?.toString()],
    ['world model', value(step.worldModel)],
    [
      'votes',
      vote &&
        `${glimpse(vote.votes, VALUE_LENGTH)}: ${percent(vote.achievedMajority)}, of ${percent(vote.requiredMajority)} needed`,
    ],
    ...verdicts.map(({ agent, round, score, pass }): Row => [
      'verdict',
      `${agent} ${pass ? 'passed' : 'failed'} round ${round}, score ${score}`,
    ]),
    [
      'review',
      review &&
        `${review.verdict ?? 'undecided'}${review.why ? ` (${review.why})` : ''}${because(review.reason)}`,
    ],
    ...changes.map(({ action, by = 'unknown', reason }): Row => [
      'changed',
      `${action} by ${by}${because(reason)}`,
    ]),
  ];
}

function causesOf({ causes }: ExplainedStep, names: Map<string, string>): Row[] {
  return Object.entries(RELATIONS).map(([relation, label]) => {
    const related = causes.flatMap((cause) =>
      cause.relation === relation ? (names.get(cause.action) ?? []) : [],
    );
    return [label, value(listed(related))];
  });
}
