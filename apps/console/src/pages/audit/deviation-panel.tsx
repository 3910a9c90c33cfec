import { Link } from 'react-router';
import type { DeviationView } from '#contracts';
import { path, useApi } from '../../api/index.js';
import { AgentLink, Badge, Facts, Loaded, Notice, pageOfStep, RunLink, When } from '../../ui/index.js';
import { Beliefs } from '../agents/beliefs.js';
import { DeviationActions } from './deviation-actions.js';
import { KINDS } from './deviation-kinds.js';
import { Panel } from './panel.js';

export const DeviationState = ({ state }: Pick<DeviationView, 'state'>) => (
  <Badge tone={state === 'open' ? 'warn' : 'good'}>{state}</Badge>
);

function Details({ deviation }: { deviation: DeviationView }) {
  const { kind, state, agent, run, rootRun, step, worldModel, fields, correctedAt } = deviation;
  const advice = state === 'open' && KINDS[kind].advice;
  const place = run ? pageOfStep(run, step) : agent && path`/agents/${agent}`;
  return (
    <>
      <p className="audit-cause">{deviation.cause}</p>
      {advice && <Notice tone="plain">{advice}</Notice>}
      <div className="row">
        {place && (
          <Link className={advice ? 'button primary' : 'button'} to={place}>
            Go to the {run ? 'run' : 'agent'}
          </Link>
        )}
        <DeviationActions deviation={deviation} />
      </div>
      <Facts
        of={{
          State: <DeviationState state={state} />,
          Kind: KINDS[kind].title,
          Agent: agent && <AgentLink name={agent} />,
          'It believed': worldModel && <Beliefs model={worldModel} />,
          Run: run && <RunLink id={run} />,
          'Started by run': rootRun && <RunLink id={rootRun} />,
          Step: run && step && <Link to={pageOfStep(run, step)}>{step}</Link>,
          Source: deviation.source,
          Fields: fields && <code>{fields.map((field) => field || 'the whole value').join(', ')}</code>,
          'Reviewer said': deviation.reason,
          Began: <When at={deviation.beganAt} />,
          Detected: <When at={deviation.detectedAt} />,
          Owner: deviation.owner ?? <span className="muted">Nobody</span>,
          Correction: deviation.correction,
          Corrected: correctedAt && <When at={correctedAt} />,
        }}
      />
    </>
  );
}

export function DeviationPanel({ id, onClose }: { id: string; onClose: () => void }) {
  return (
    <Panel title="Deviation" onClose={onClose}>
      <Loaded query={useApi<DeviationView>(path`/deviations/${id}`)} what="this deviation">
        {(deviation) => <Details deviation={deviation} />}
      </Loaded>
    </Panel>
  );
}
