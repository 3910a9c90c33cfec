import { hash, timingSafeEqual } from 'node:crypto';
import type { Stamp } from '#clock';
import type { Briefing, Json } from '#contracts';
import { authorityIn } from '../kernel/authority.js';
import type { Scheduling } from '../kernel/events.js';
import type { Carried, Node } from '../kernel/node.js';
import type { Run } from '../kernel/run.js';
import { newestFirst, type Stack } from '../kernel/table.js';
import { attemptId } from '../logs.js';

/** What fixes the bytes of an attempt's message. */
interface Fixed {
  seq: number;
  hlc: Stamp;
  terms: Pick<
    Scheduling,
    'agent' | 'attempt' | 'contract' | 'authority' | 'leaseMs' | 'timeoutMs' | 'briefing'
  >;
  carried: Carried | undefined;
}

/** It depends on the stamp, since a store that has lost its latest writes gives the same `seq` out again. */
function tokenOf(run: Run, { seq, hlc }: Pick<Fixed, 'seq' | 'hlc'>): string {
  return hash('sha256', `${run.terms.secret.text}${seq}${hlc}`).slice(0, 32);
}

export function isTokenOf(run: Run, attempt: Fixed, token: string): boolean {
  const [expected, given] = [Buffer.from(tokenOf(run, attempt)), Buffer.from(token)];
  return expected.length === given.length && timingSafeEqual(expected, given);
}

/** The same when a person has the step tried again, as it is still the same piece of work. A step that is redone is not. */
export function idempotencyKeyOf(run: Run, node: Node): string {
  const stem = run.terms.keyStem ?? run.id;
  const generation = node.generation > 0 ? `~${node.generation}` : '';
  return node.path ? `${stem}/${node.path.replace(/\/try-\d+/g, '')}${generation}` : stem + generation;
}

/** Always the same bytes for one attempt. Payloads are spliced in as they were stored. */
export function taskBody(namespace: string, run: Run, node: Node, attempt: Fixed): string {
  const envelope = JSON.stringify({
    id: attemptId({ namespace, run: run.id, seq: attempt.seq }),
    token: tokenOf(run, attempt),
    run: run.id,
    step: node.step.name,
    attempt: attempt.terms.attempt,
    idempotencyKey: idempotencyKeyOf(run, node),
    sensitive: run.terms.privacy && true,
    shadow: run.terms.shadowOf === undefined ? undefined : true,
    leaseMs: attempt.terms.leaseMs,
    timeoutMs: attempt.terms.timeoutMs,
    contract: attempt.terms.contract,
    authority: authorityIn(run, attempt.terms.agent, attempt.terms.authority),
  });
  const { saved, answers } = attempt.carried ?? {};
  const more =
    keyed('saved', saved, ({ value }) => value.text) +
    keyed('answers', answers, ({ state, output, error }) =>
      output ? `{"state":"${state}","output":${output.text}}` : JSON.stringify({ state, error }),
    ) +
    briefingMembers(node, attempt);
  return `${envelope.slice(0, -1)},"input":${node.input.text}${more}}`;
}

function keyed<Item extends { key: string }>(
  name: string,
  items: Stack<Item>,
  textOf: (item: Item) => string,
): string {
  if (!items) return '';
  const members = [...newestFirst(items)]
    .reverse()
    .map((item) => `${JSON.stringify(item.key)}:${textOf(item)}`);
  return `,"${name}":{${members.join(',')}}`;
}

/** What the step was told comes before what its agent's definition says: a planner's roster is its cycle's. */
function briefingMembers({ opening }: Node, { terms, carried = {} }: Fixed): string {
  const { gathered, feedback, instructions } = carried;
  if (!(terms.briefing ?? opening.briefing ?? gathered ?? feedback ?? instructions)) return '';
  const briefing = Object.assign(
    {},
    terms.briefing?.value,
    opening.briefing?.value,
    gathered?.value,
  ) as Briefing;
  const told: Json[] = [
    ...(briefing.instructions ?? []),
    ...[...newestFirst(instructions)].reverse().map(({ value }) => value),
  ];
  const whole = Object.assign(briefing, {
    feedback: feedback?.value ?? briefing.feedback,
    instructions: told.length > 0 ? told : undefined,
  });
  const members = JSON.stringify(whole).slice(1, -1);
  return members && `,${members}`;
}
