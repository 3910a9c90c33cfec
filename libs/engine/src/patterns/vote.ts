import { type ErrorCode, failure, isObject, type Json, type Payload } from '#contracts';
import type { VoteStep } from '#definitions';
import { fingerprint, oncePerPayload } from './fingerprint.js';
import type { Move, Note, Pattern, Scope } from './pattern.js';

interface Ballot {
  value: Json;
  print: string;
}

/** A value, and those who voted for it. */
interface Camp {
  value: Json;
  agents: string[];
}

const keyOf = (agent: string): string => `by-${agent}`;

/** Asks all voters at once, and ends as soon as no vote still to come could change the outcome. */
export const vote: Pattern<VoteStep> = {
  start: (def, scope) => ({
    open: def.voters.map((step) => ({ key: keyOf(step.agent), step, input: scope.node.input })),
  }),

  childClosed(def, { key, outcome: { error } }, scope) {
    const agent = key.slice(keyOf('').length);
    const ballot = ballotOf(def, agent, scope);
    const cast: Note = ballot
      ? { type: 'vote-cast', data: { agent, value: scope.payload(ballot.value, 'The vote') } }
      : { type: 'vote-missed', data: { agent, code: error?.code ?? 'invalid-output' } };
    const move = tally(def, scope);
    move.notes = [cast, ...(move.notes ?? [])];
    return move;
  },
};

const readBallot = oncePerPayload((output: Payload, by: string[]): { ballot?: Ballot } => {
  const member = (outer: Json | undefined, key: string): Json | undefined =>
    isObject(outer) && Object.hasOwn(outer, key) ? outer[key] : undefined;
  const value = by.reduce(member, output.value) ?? null;
  return value === null ? {} : { ballot: { value, print: fingerprint(value) } };
});

function ballotOf(def: VoteStep, agent: string, scope: Scope): Ballot | undefined {
  const output = scope.child(keyOf(agent))?.outcome?.output;
  return output && readBallot(output, def.by ?? []).ballot;
}

function campsOf(def: VoteStep, scope: Scope): Camp[] {
  const camps = new Map<string, Camp>();
  for (const { agent } of def.voters) {
    const ballot = ballotOf(def, agent, scope);
    if (!ballot) continue;
    const agents = [...(camps.get(ballot.print)?.agents ?? []), agent];
    camps.set(ballot.print, { value: ballot.value, agents });
  }
  return [...camps.values()].sort((one, other) => other.agents.length - one.agents.length);
}

function tally(def: VoteStep, scope: Scope): Move {
  const asked = def.voters.length;
  const pending = asked - scope.node.closed;
  // 0.28 × 25 is a hair over 7.
  const needed =
    def.majority === undefined ? Math.floor(asked / 2) + 1 : Math.ceil(def.majority * asked - 1e-9);
  const camps = campsOf(def, scope);
  const [most = 0, next = 0] = camps.map(({ agents }) => agents.length);
  const shares = { requiredMajority: def.majority ?? needed / asked, achievedMajority: most / asked };
  const votes = (): Record<string, Json> =>
    Object.fromEntries(camps.flatMap(({ value, agents }) => agents.map((agent) => [agent, value])));
  const tallied = (decision?: Payload): Note[] => [
    {
      type: 'vote-tallied',
      data: { asked, ...shares, votes: scope.payload(votes(), 'The votes'), decision },
    },
  ];
  const fail = (code: ErrorCode, message: string): Move => ({
    notes: tallied(),
    close: { state: 'failed', error: failure(code, message) },
  });

  let awaitsVeto = false;
  for (const [agent, veto] of Object.entries(def.vetoes ?? {})) {
    const ballot = ballotOf(def, agent, scope);
    if (ballot?.print === fingerprint(veto)) return fail('vetoed', `${agent} used its veto.`);
    if (!scope.child(keyOf(agent))?.outcome) awaitsVeto = true;
    else if (!ballot) return fail('no-consensus', `${agent} has a veto, and gave no vote.`);
  }
  if (most + pending < needed) {
    const missing = scope.node.closed - Object.keys(votes()).length;
    const silent = missing > 0 ? ` ${missing} gave no vote.` : '';
    return fail(
      'no-consensus',
      `A decision needs ${needed} of ${asked} votes, and none can get more than ${most + pending}.${silent}`,
    );
  }
  const favoured = camps.find(
    ({ agents }) => agents.length === most && agents.includes(def.tieBreaker ?? ''),
  );
  const winner = most > next + pending ? camps[0] : most === next + pending ? favoured : undefined;
  if (awaitsVeto || (pending > 0 && (!winner || most < needed))) return {};
  if (!winner) return fail('no-consensus', `The vote is tied, at ${most} of ${asked} votes each.`);
  const output = scope.payload(
    { decision: winner.value, votes: votes(), ...shares },
    'The outcome of the vote',
  );
  return {
    notes: tallied(scope.payload(winner.value, 'The decision')),
    close: { state: 'completed', output },
  };
}
