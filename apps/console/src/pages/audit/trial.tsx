import type { AuditedTrial, Promotion } from '#contracts';
import { call, path } from '../../api/index.js';
import {
  ActionButton,
  AgentLink,
  Badge,
  Card,
  ContractLink,
  count,
  counted,
  Meter,
  Notice,
  ReasonField,
  textIn,
  When,
} from '../../ui/index.js';
import { TrialTests } from './trial-tests.js';

function Promote({ trial: { route, baseline, candidate, promotable, verdict } }: { trial: AuditedTrial }) {
  const promote = (form: FormData) =>
    call(path`/routes/${route}/promote`, {
      body: { override: !promotable, reason: textIn(form, 'reason') || undefined },
    });
  return (
    <ActionButton
      // If the audit changes its mind, an open form must not turn into an override.
      key={String(promotable)}
      label={promotable ? 'Promote' : 'Override'}
      className={promotable ? 'primary' : undefined}
      role="operator"
      title={promotable ? `Promote ${candidate}` : `Promote ${candidate} without evidence`}
      verb={promotable ? 'Promote' : 'Promote anyway'}
      act={promote}
    >
      <Notice tone={promotable ? 'good' : 'warn'}>{verdict}</Notice>
      <p>
        {candidate} takes all the traffic that {baseline} has on this route.
        {!promotable && ' Your reason stays with the trial, beside what the audit says now.'}
      </p>
      <ReasonField isRequired={!promotable} />
    </ActionButton>
  );
}

const Promoted = ({ promotion: { at, by, overridden, reason, verdict } }: { promotion: Promotion }) => (
  <Notice tone={overridden ? 'warn' : 'good'}>
    <strong>{overridden ? 'Promoted against the audit' : 'Promoted'}</strong> <When at={at} />
    {by && ` by ${by}`}. The audit said: {verdict} {reason && `Reason: ${reason}`}
  </Notice>
);

const Progress = ({ trial }: { trial: AuditedTrial }) => (
  <div className="audit-progress">
    {(['baseline', 'candidate'] as const).map((side) => (
      <div key={side} className="audit-lines">
        <span>
          {trial[side]}: {count(trial.tasks[side])} of {counted(trial.sampleSize, 'task')}
        </span>
        <Meter label={`Sample of ${trial[side]}`} value={trial.tasks[side]} max={trial.sampleSize} />
      </div>
    ))}
  </div>
);

/** @param isCurrent Whether its route still names it. Only then can it be promoted. */
export function Trial({ trial, isCurrent }: { trial: AuditedTrial; isCurrent: boolean }) {
  const { state, promotion, promotable, earlierTrials, tasks } = trial;
  const outlook = promotable ? 'The evidence supports promotion.' : 'Promotion is refused.';
  return (
    <Card
      title={`Trial ${trial.trial} on route ${trial.route}`}
      actions={<Badge tone={state === 'running' ? 'busy' : 'plain'}>{state}</Badge>}
    >
      <p>
        <AgentLink name={trial.candidate} /> against <AgentLink name={trial.baseline} /> for{' '}
        <ContractLink name={trial.contract} />, {trial.mode === 'shadow' ? 'in shadow' : 'by weight'}, with{' '}
        {counted(trial.sampleSize, 'task')} each. It began <When at={trial.startedAt} />.
        {tasks.voided > 0 && ` ${counted(tasks.voided, 'task')} did not count.`}
        {earlierTrials > 0 && ` This candidate has had ${counted(earlierTrials, 'trial')} before.`}
      </p>
      {promotion ? (
        <Promoted promotion={promotion} />
      ) : (
        <Notice
          tone={promotable && isCurrent ? 'good' : 'plain'}
          action={isCurrent && <Promote trial={trial} />}
        >
          <strong>{isCurrent ? outlook : 'Its route no longer names this trial.'}</strong> {trial.verdict}
        </Notice>
      )}
      {state === 'running' && <Progress trial={trial} />}
      {state === 'complete' && (
        <div className="audit-tests">
          <TrialTests trial={trial} />
        </div>
      )}
    </Card>
  );
}
