import { Fragment } from 'react';
import { Link } from 'react-router';
import type { DeviationView, Page, RunControls } from '#contracts';
import { isClosedState } from '#contracts/states';
import { call, useApi, useRole, withQuery } from '../../api/index.js';
import {
  ActionButton,
  AgentLink,
  counted,
  Notice,
  ReasonField,
  RunLink,
  textIn,
  When,
} from '../../ui/index.js';
import { OpenReviews } from '../review/open-reviews.js';
import { StepLink } from '../run/run-context.js';
import { CHANGED, TakeoverComparison } from './comparison.js';
import { routeOf, type RunProps, stepName, useControls, useReviews } from './controls.js';
import { EvidenceButton } from './evidence.js';
import { Frozen } from './freeze.js';
import { SignalButton } from './signal.js';

/** Of each kind, so that the run itself stays in view. */
const SHOWN = 3;

export function RunNotices({ run }: RunProps) {
  const { freezes = [], signals = [], takeover, lastFreeze, rewindOf, rewoundAs } = useControls(run) ?? {};
  return (
    <div className="controls-notices">
      {rewoundAs && (
        <Notice
          tone="busy"
          action={
            <Link className="button primary" to={routeOf({ id: rewoundAs })}>
              Open the new run
            </Link>
          }
        >
          <strong>This run has been rewound.</strong> Its work goes on in a new one.
        </Notice>
      )}
      {freezes.map((freeze) => (
        <Frozen key={freeze.id} freeze={freeze} run={run.id}>
          {freeze.scope !== 'agent' && <WhatToTakeOver run={run} />}
        </Frozen>
      ))}
      {takeover && <OpenTakeover run={run} {...takeover} />}
      {!run.closedAt && <OpenReviews run={run.id} />}
      {signals.slice(0, SHOWN).map(({ step, name }) => (
        <Notice key={step} tone="busy" action={<SignalButton run={run} name={name} />}>
          <p>
            <StepLink step={step} /> waits for the signal <strong>{name}</strong>.
          </p>
        </Notice>
      ))}
      <Deviations run={run} />
      {rewindOf && (
        <Notice tone="plain">
          <p>
            This is a rewind of <RunLink id={rewindOf.run} /> to{' '}
            <StepLink step={stepName(run, rewindOf.step)} />. Results that didn't depend on that step were
            kept.
          </p>
        </Notice>
      )}
      {freezes.length === 0 && lastFreeze !== undefined && (
        <Notice tone="plain" action={<EvidenceButton freeze={lastFreeze} />}>
          It was frozen earlier, which sealed the evidence of that moment.
        </Notice>
      )}
    </div>
  );
}

function WhatToTakeOver({ run }: RunProps) {
  const reviewed = useReviews(run).map(({ node }) => node);
  const open = Object.entries(run.steps).filter(
    ([step, { state }]) => !isClosedState(state) && state !== 'skipped' && !reviewed.includes(step),
  );
  if (!useRole('operator') || open.length === 0) return 'Nothing new starts.';
  return (
    <>
      Nothing new starts. Rewind to correct a result, or take over{' '}
      {open.slice(0, SHOWN).map(([step], at) => (
        <Fragment key={step}>
          {at > 0 && ', '}
          <StepLink step={step} />
        </Fragment>
      ))}
      {open.length > SHOWN ? ' or another step.' : '.'}
    </>
  );
}

function OpenTakeover({ run, changes }: RunProps & NonNullable<RunControls['takeover']>) {
  const close = (form: FormData) =>
    call(`${routeOf(run)}/takeover/close`, { body: { reason: textIn(form, 'reason') } });
  const action = (
    <ActionButton
      label="Compare and close"
      role="operator"
      title="Close the takeover"
      verb="Close takeover"
      act={close}
    >
      <TakeoverComparison run={run} />
      <p>The changes are kept, and take effect once nothing holds the run.</p>
      <ReasonField />
    </ActionButton>
  );
  return (
    <Notice tone="warn" action={action}>
      <p>
        <strong>A takeover has made {counted(changes.length, 'change')}.</strong> Once the run resumes,{' '}
        {changes.slice(0, SHOWN).map(({ step, action: what }, at) => (
          <Fragment key={at}>
            {at > 0 && ', '}
            <StepLink step={step} /> {CHANGED[what]}
          </Fragment>
        ))}
        {changes.length > SHOWN && `, and ${changes.length - SHOWN} more`}.
      </p>
    </Notice>
  );
}

function Deviations({ run }: RunProps) {
  const { data } = useApi<Page<DeviationView>>(withQuery('/deviations', { run: run.id, limit: 20 }), {
    isEnabled: useRole('viewer'),
    isLive: !run.closedAt,
  });
  // A takeover that is open has its own notice.
  const all = data?.items.filter(({ kind, state }) => kind !== 'takeover' || state !== 'open') ?? [];
  if (all.length === 0) return null;
  const open = all.filter(({ state }) => state === 'open');
  const shown = [...open, ...all.filter(({ state }) => state !== 'open')].slice(0, SHOWN);
  return (
    <Notice
      tone={open.length > 0 ? 'warn' : 'plain'}
      action={
        <Link className="button" to={withQuery('/audit', { view: 'deviations', run: run.id })}>
          Open the register
        </Link>
      }
    >
      {shown.map(({ id, state, kind, agent, cause, correction, detectedAt }) => (
        <p key={id}>
          <strong>
            {state === 'open' ? 'Open' : 'Corrected'} {kind.endsWith('drift') ? 'drift' : 'deviation'}
          </strong>
          {agent && (
            <>
              {' '}
              of <AgentLink name={agent} />
            </>
          )}
          , <When at={detectedAt} />: {cause} {correction}
        </p>
      ))}
    </Notice>
  );
}
