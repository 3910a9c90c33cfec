import { Badge, StateBadge } from '../../../ui/index.js';
import { Section } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { eventsOf, keyOf } from '../step/detail.js';
import { doerOf, textOf } from '../words.js';
import type { PatternProps } from './parts.js';

export function Verify({ step, detail }: PatternProps) {
  const { tree } = useRun();
  const parts = tree.partsOf(step);
  const verdicts = eventsOf(detail, 'verdict-given').map(({ data }) => data);
  return (
    <Section title="Verification">
      <ol className="run-turns">
        {parts
          .filter((part) => keyOf(part).startsWith('work-'))
          .map((work, index) => (
            <li key={work.path}>
              <div className="row">
                <strong>Round {index + 1}</strong>
                <StepLink step={work.path}>Work by {doerOf(tree.coreOf(work))}</StepLink>
                {work.state !== 'completed' && <StateBadge state={work.state} />}
              </div>
              {parts
                .filter((part) => keyOf(part).startsWith(`check-${index + 1}-`))
                .map(({ path, agent, state }) => {
                  const verdict = verdicts.find((each) => each.round === index + 1 && each.agent === agent);
                  return (
                    <div key={path} className="row">
                      <StepLink step={path}>{agent}</StepLink>
                      {verdict ? (
                        <Badge tone={verdict.pass ? 'good' : 'bad'}>
                          {verdict.pass ? 'passed it' : 'failed it'}, score {textOf(verdict.score)}
                        </Badge>
                      ) : (
                        <StateBadge state={state} />
                      )}
                    </div>
                  );
                })}
            </li>
          ))}
      </ol>
    </Section>
  );
}
