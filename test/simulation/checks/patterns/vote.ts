import type { Json } from '#contracts';
import type { VoteStep } from '#definitions';
import { VOTES } from '../../scenario/patterns.js';
import { agentAt, eventsOf, fieldsOf, type NodeOf, type TracedNode } from '../traced-node.js';
import { type Flaw, isSame, type Rules } from './rules.js';

/** By voter. Null is no vote. */
type Ballots = Record<string, Json>;

const ballotsIn = ({ children }: TracedNode): Ballots =>
  Object.fromEntries(
    children.flatMap((voter) =>
      voter.end ? [[agentAt(voter) ?? '', fieldsOf(voter.end.output).decision ?? null]] : [],
    ),
  );

/** Once everybody is done. Null is no decision. */
function decisionOf({ voters, majority, vetoes = {}, tieBreaker = '' }: VoteStep, ballots: Ballots): Json {
  if (Object.entries(vetoes).some(([agent, veto]) => [veto, null].includes(ballots[agent] ?? null)))
    return null;
  const cast = Object.values(ballots).filter((value) => value !== null);
  const shareOf = (value: Json): number => cast.filter((one) => one === value).length / voters.length;
  const best = Math.max(...cast.map(shareOf));
  if (majority === undefined ? best <= 0.5 : best < majority) return null;
  const leaders = [...new Set(cast)].filter((value) => shareOf(value) === best);
  return (leaders.length === 1 ? leaders[0] : leaders.find((value) => value === ballots[tieBreaker])) ?? null;
}

/** What the decision can still be, found by trying every way in which the others could vote. */
function possibleDecisions(step: VoteStep, ballots: Ballots): Json[] {
  const next = step.voters.find(({ agent }) => !(agent in ballots));
  if (!next) return [decisionOf(step, ballots)];
  const all = [...VOTES, null].flatMap((value) =>
    possibleDecisions(step, { ...ballots, [next.agent]: value }),
  );
  return [...new Set(all)];
}

/** Call it as a voter closes. Beside a veto or a tie-breaker the vote may hear the others out. */
export function flawOfWaiting(node: NodeOf<'vote'>): Flaw {
  const { step } = node;
  if (step.vetoes ?? step.tieBreaker) return undefined;
  return possibleDecisions(step, ballotsIn(node)).length === 1 && 'went on, though its outcome was certain';
}

export const vote: Rules<'vote'> = {
  closes(node, { output, error }) {
    const { step } = node;
    const tallies = eventsOf(node, 'vote-tallied');
    const [tally] = tallies;
    if (!tally || tallies.length > 1) return `closed with ${tallies.length} tallies`;
    const recorded: Ballots = Object.fromEntries<Json>([
      ...eventsOf(node, 'vote-cast').map(({ data }) => [data.agent, data.value.value] as const),
      ...eventsOf(node, 'vote-missed').map(({ data }) => [data.agent, null] as const),
    ]);
    // Those whom the vote itself has canceled were not heard.
    const heard = node.children.filter(({ events }) => (events.at(-1)?.seq ?? 0) < tally.seq);
    const ballots = ballotsIn({ ...node, children: heard });
    if (!isSame(recorded, ballots))
      return `recorded ${JSON.stringify(recorded)}, and its voters said ${JSON.stringify(ballots)}`;

    const { decision = null, votes, achievedMajority } = fieldsOf(output);
    const possible = possibleDecisions(step, ballots);
    if (!isSame(possible, [decision]))
      return `decided ${JSON.stringify(decision)} on ${JSON.stringify(ballots)}, which allow ${JSON.stringify(possible)}`;
    const isVetoed = Object.entries(step.vetoes ?? {}).some(([agent, veto]) => ballots[agent] === veto);
    if (error) return error.code !== (isVetoed ? 'vetoed' : 'no-consensus') && `failed with ${error.code}`;
    const cast = Object.entries(ballots).filter(([, value]) => value !== null);
    const share = cast.filter(([, value]) => value === decision).length / step.voters.length;
    return (
      !isSame([votes, achievedMajority], [Object.fromEntries(cast), share]) &&
      `gave ${JSON.stringify(output)}`
    );
  },
};
