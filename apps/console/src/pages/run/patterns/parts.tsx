import { useState } from 'react';
import type { OutlineStep, StepDetail } from '#contracts';
import { count, span, StateBadge } from '../../../ui/index.js';
import { Section } from '../payload.js';
import { Rows } from '../rows.js';
import { StepLink, useRun } from '../run-context.js';
import { nameOf } from '../step-tree.js';
import { TallyBar, tallyInWords } from '../tally.js';
import { doerOf, Marks } from '../words.js';

export interface PatternProps {
  step: OutlineStep;
  detail: StepDetail;
}

const FILTERED_FROM = 10;

export function PartRow({ part }: { part: OutlineStep }) {
  const { tree } = useRun();
  return (
    <StepLink step={part.path} className="run-row run-part">
      <strong className="run-cut">{nameOf(part)}</strong>
      <span className="run-cut muted">{part.errorCode ?? doerOf(tree.coreOf(part))}</span>
      <Marks marks={tree.marksWithin(part)} />
      {part.durationMs !== undefined && <span className="muted">{span(part.durationMs)}</span>}
      <StateBadge state={tree.stateOf(part)} />
    </StepLink>
  );
}

export function Parts({ step }: PatternProps) {
  const { tree } = useRun();
  const [wanted, setWanted] = useState('');
  const [parts, tally] = [tree.partsOf(step), tree.tallyOf(step)];
  if (parts.length === 0 || (parts.length === 1 && tree.wrappedBy(step))) return null;
  const isLong = parts.length >= FILTERED_FROM;
  const filter = isLong && (
    <select aria-label="Show" value={wanted} onChange={({ target }) => setWanted(target.value)}>
      <option value="">All {count(parts.length)}</option>
      {[...new Set([...parts.map(({ state }) => state), wanted])].map(
        (state) => state && <option key={state}>{state}</option>,
      )}
    </select>
  );
  const title = { forEach: 'Items', loop: 'Passes' }[step.kind] ?? 'Steps within';
  return (
    <Section title={title} action={filter}>
      {isLong && (
        <>
          <TallyBar tally={tally} />
          <p className="muted">{tallyInWords(tally)}</p>
        </>
      )}
      <Rows
        label={`${title} of ${step.path}`}
        rows={parts.filter(({ state }) => !wanted || state === wanted)}
        height={34}
      >
        {(part) => <PartRow part={part} />}
      </Rows>
    </Section>
  );
}
