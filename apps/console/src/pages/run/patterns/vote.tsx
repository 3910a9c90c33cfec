import { Badge, percent, StateBadge } from '../../../ui/index.js';
import { Section } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { eventsOf, latest } from '../step/detail.js';
import { shareOf, textOf } from '../words.js';
import type { PatternProps } from './parts.js';

export function Vote({ step, detail }: PatternProps) {
  const voters = useRun().tree.partsOf(step);
  const tally = latest(detail, 'vote-tallied');
  const ballots = new Map(eventsOf(detail, 'vote-cast').map(({ data }) => [data.agent, textOf(data.value)]));
  const camps = [...new Set(ballots.values())]
    .map((value) => ({ value, members: voters.filter(({ agent = '' }) => ballots.get(agent) === value) }))
    .sort((one, other) => other.members.length - one.members.length);
  const decision = tally?.decision === undefined ? undefined : textOf(tally.decision);
  return (
    <Section title="Votes">
      <p>
        {!tally && `${ballots.size} of ${voters.length} have voted.`}
        {tally &&
          `${decision === undefined ? 'No decision' : 'Decided'}: ${shareOf(tally.achievedMajority)} agreed, and it takes ${shareOf(tally.requiredMajority)}.`}
      </p>
      {camps.map(({ value, members }) => (
        <div key={value} className="run-camp" data-tone={value === decision ? 'good' : 'plain'}>
          <div className="row">
            <strong className="run-cut">{value}</strong>
            <Badge tone={value === decision ? 'good' : 'plain'}>
              {members.length} of {voters.length}
            </Badge>
          </div>
          <span className="run-share">
            <span style={{ width: percent(members.length / voters.length) }} />
            {tally && (
              <i style={{ left: shareOf(tally.requiredMajority) }} title="The majority that it takes" />
            )}
          </span>
          <div className="row">
            {members.map(({ path, agent }) => (
              <StepLink key={path} step={path}>
                {agent}
              </StepLink>
            ))}
          </div>
        </div>
      ))}
      {voters
        .filter(({ agent = '' }) => !ballots.has(agent))
        .map(({ path, agent, state }) => (
          <div key={path} className="row">
            <StepLink step={path}>{agent}</StepLink>
            <span className="muted">{tally ? 'gave no vote' : 'has not voted'}</span>
            <StateBadge state={state} />
          </div>
        ))}
    </Section>
  );
}
