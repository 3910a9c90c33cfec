import { Link } from 'react-router';
import type { OutlineStep } from '#contracts';
import { path, useRole } from '../../api/index.js';
import { count, Notice, span, useNow } from '../../ui/index.js';
import { StepLink } from './run-context.js';
import { Timed } from './words.js';

const SHOWN = 4;
const AT_AGENT = new Set(['gate', 'queue', 'freeze', 'backoff']);

function wayOn({ review, childRun, agent, wait }: OutlineStep): [title: string, to: string] | undefined {
  if (review) return ['Open the review', path`/reviews/${review}`];
  if (childRun) return ['Open the child run', path`/runs/${childRun}`];
  return agent && AT_AGENT.has(wait?.reason ?? '') ? [`See ${agent}`, path`/agents/${agent}`] : undefined;
}

const Since = ({ at }: { at: string }) => (
  <span className="muted" aria-live="off">
    has waited {span(Math.max(1000, useNow() - Date.parse(at))).replace(/\.\d/, '')}
  </span>
);

/** What these steps wait for, and where to do something about it. Those that need a person come first. */
export function Waits({ steps }: { steps: OutlineStep[] }) {
  const isViewer = useRole('viewer');
  const waiting = steps
    .flatMap((step) => (step.wait ? { step, ...step.wait } : []))
    .sort((one, other) => Number(other.reason === 'review') - Number(one.reason === 'review'));
  return (
    <>
      {waiting.slice(0, SHOWN).map(({ step, reason, detail, since }) => {
        const [title, to] = (isViewer ? wayOn(step) : undefined) ?? [];
        return (
          <Notice
            key={step.path}
            tone={reason === 'review' || AT_AGENT.has(reason) ? 'warn' : 'busy'}
            action={to && <Link to={to}>{title}</Link>}
          >
            <StepLink step={step.path} className="run-strong" /> <Since at={since} />
            <p aria-live="off">
              <Timed text={step.review ? 'It waits for a person to decide.' : detail} />
            </p>
          </Notice>
        );
      })}
      {waiting.length > SHOWN && (
        <p className="muted">And {count(waiting.length - SHOWN)} more are waiting.</p>
      )}
    </>
  );
}
