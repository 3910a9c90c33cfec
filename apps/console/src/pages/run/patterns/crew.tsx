import { StateBadge } from '../../../ui/index.js';
import { Disclosure, FailureText, Readable, Section } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { eventsOf } from '../step/detail.js';
import { textOf } from '../words.js';
import type { PatternProps } from './parts.js';

export function Crew({ detail }: PatternProps) {
  const { tree } = useRun();
  const returns = eventsOf(detail, 'control-returned');
  return (
    <Section title="Hops">
      <ol className="run-turns">
        {detail.parts.map(({ path, closing, handedOffTo }, index) => {
          const { agent, state = 'working' } = tree.at(path) ?? {};
          const nextSeq = detail.parts[index + 1]?.opening.seq ?? Infinity;
          const back = closing && returns.find(({ seq }) => seq > closing.seq && seq < nextSeq)?.data;
          const { output, error } = closing?.data ?? {};
          return (
            <li key={path}>
              <div className="row">
                <StepLink step={path} className="run-strong">
                  {agent}
                </StepLink>
                {state !== 'completed' && <StateBadge state={state} />}
                {state === 'completed' && (handedOffTo ? `handed off to ${handedOffTo}` : 'answered')}
              </div>
              {back && (
                <p className="muted">
                  Control went back to {textOf(back.to)}, since{' '}
                  {back.because === 'exit-unmet' ? "the crew's exit was not met" : 'a returnWhen was met'}.{' '}
                  {textOf(back.detail)}
                </p>
              )}
              {error && <FailureText error={error} />}
              {output !== undefined && (
                <Disclosure summary={handedOffTo ? 'What it passed on' : 'Its answer'}>
                  <Readable label={`Output of ${path}`} value={output} />
                </Disclosure>
              )}
            </li>
          );
        })}
      </ol>
    </Section>
  );
}
