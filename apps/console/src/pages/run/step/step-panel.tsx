import { type ReactNode, useEffect, useRef } from 'react';
import { useLocation } from 'react-router';
import type { OutlineStep, RunView, StepDetail } from '#contracts';
import { AgentLink, Facts, Loaded, Notice, RunLink, span, StateBadge, When } from '../../../ui/index.js';
import { StepActions } from '../../run-controls/index.js';
import { EventList } from '../events.js';
import { Pattern } from '../patterns/pattern.js';
import { Disclosure, FailureText, Payload } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { nameOf } from '../step-tree.js';
import { Waits } from '../waits.js';
import { doerOf, Marks } from '../words.js';
import { Attempts, Basis } from './attempts.js';
import { latest, useDetail, useUnmasked } from './detail.js';
import { Findings } from './findings.js';
import { Records } from './records.js';
import { Why } from './why.js';
import './step.css';

const EVENTS_SHOWN = 200;

export function StepPanel({ path, masked }: { path: string; masked: RunView }) {
  const { tree } = useRun();
  const detail = useDetail(path);
  const step = tree.at(path);
  const heading = useRef<HTMLHeadingElement>(null);
  const isChosen = new URLSearchParams(useLocation().search).has('step');
  // The panel comes after thousands of rows for the keyboard, and below them on a phone.
  useEffect(() => {
    if (isChosen) heading.current?.focus();
  }, [isChosen]);
  return (
    <section className="card run-step" aria-label={`Step ${path}`}>
      <header>
        <div className="row">
          <h2 ref={heading} tabIndex={-1}>
            {step &&
              tree.around(step).map((outer) => (
                <span key={outer.path}>
                  <StepLink step={outer.path}>{nameOf(outer)}</StepLink>/
                </span>
              ))}
            {step ? nameOf(step) : path}
          </h2>
          {step && <StateBadge state={tree.stateOf(step)} />}
          <Marks marks={step?.marks} />
        </div>
        <StepLink step="">Close</StepLink>
      </header>
      <div className="card-body stack">
        {step && <StepActions run={masked} path={path} />}
        <Loaded query={detail} what="the step">
          {(answer) => <Step step={step ?? { path, kind: 'task', state: 'working' }} masked={answer} />}
        </Loaded>
      </div>
    </section>
  );
}

function Step({ step, masked }: { step: OutlineStep; masked: StepDetail }) {
  const { tree } = useRun();
  const detail = useUnmasked(masked);
  const [opening] = detail.events;
  const { output, error } = latest(detail, 'step-closed', 'run-closed') ?? {};
  const edit = detail.events.findLast(
    ({ type, data }) => type === 'step-taken-over' && data.action === 'edit',
  );
  const core = tree.coreOf(step);
  const needs = step.needs?.map((need) => (
    <span key={need}>
      <StepLink step={need} />{' '}
    </span>
  ));
  return (
    <>
      {error && (
        <Notice tone={step.state === 'canceled' ? 'plain' : 'bad'}>
          <FailureText error={error} />
        </Notice>
      )}
      <Waits steps={tree.within(step)} />
      {!opening && <Unopened step={step} />}
      <Findings detail={detail} />
      <Facts
        of={{
          'Done by': core.agent ? <AgentLink name={core.agent} /> : doerOf(core),
          'Child run': core.childRun && <RunLink id={core.childRun} />,
          After: needs?.length ? needs : undefined,
          Began: opening && <When at={opening.at} />,
          Took: step.durationMs === undefined ? undefined : span(step.durationMs),
        }}
      />
      <Workings step={step} detail={detail}>
        <Payload title="Output" value={output} />
        <Payload title="Input" value={edit ? edit.data.expected : opening?.data.input} />
      </Workings>
      {opening && (
        <div>
          <Disclosure summary="Why this result?">
            <Why path={step.path} />
          </Disclosure>
          <Disclosure summary="Its events">
            <EventList events={detail.events.slice(-EVENTS_SHOWN)} />
          </Disclosure>
        </div>
      )}
    </>
  );
}

function Unopened({ step: { state, needs = [] } }: { step: OutlineStep }) {
  const { tree } = useRun();
  const open = needs.filter((need) => tree.at(need)?.durationMs === undefined);
  if (state !== 'pending') return <Notice tone="plain">The run ended before it came to this step.</Notice>;
  return <Notice tone="plain">It waits for {open.join(', ') || 'the run to go on'}.</Notice>;
}

interface WorkingsProps {
  step: OutlineStep;
  detail: StepDetail;
  /** The payloads, which stand between a pattern's view and a task's attempts. */
  children: ReactNode;
}

/** How the step was done. For a wrapper, that goes on with the step that it holds. */
function Workings({ step, detail, children }: WorkingsProps) {
  const inner = useRun().tree.wrappedBy(step);
  return (
    <>
      <Pattern step={step} detail={detail} />
      {inner ? (
        <Wrapped step={inner}>{children}</Wrapped>
      ) : (
        <>
          {children}
          <Basis detail={detail} />
          <Attempts detail={detail} />
          <Records detail={detail} />
        </>
      )}
      {detail.cut && <p className="muted">Only the latest are shown here. The run's events have them all.</p>}
    </>
  );
}

const Wrapped = ({ step, children }: Omit<WorkingsProps, 'detail'>) => (
  <Loaded query={useDetail(step.path)} what={step.path}>
    {(detail) => (
      <WrappedWorkings step={step} detail={detail}>
        {children}
      </WrappedWorkings>
    )}
  </Loaded>
);

function WrappedWorkings(props: WorkingsProps) {
  const detail = useUnmasked(props.detail);
  return (
    <>
      <Findings detail={detail} />
      <Workings {...props} detail={detail} />
    </>
  );
}
