import { Link } from 'react-router';
import type { ExplainedStep, Explanation, Relation } from '#contracts';
import { counted, Loaded, pageOfStep, percent, StateBadge } from '../../../ui/index.js';
import { StepLink, useReading, useRun } from '../run-context.js';
import { textOf } from '../words.js';

const SHOWN = 25;

const RELATIONS: Record<Relation, string> = {
  input: 'fed',
  after: 'came before',
  part: 'is part of',
  'child-run': 'was started by',
  'kept-from': 'was kept as',
  'asked-by': 'asked for',
};

const titleOf = ({ path }: ExplainedStep): string => path || 'the run';

function groundsOf({
  decidedBy,
  confidence,
  vote,
  verdicts = [],
  review,
  changes = [],
}: ExplainedStep): string[] {
  return [
    decidedBy && `Decided by ${decidedBy.kind === 'vote' ? 'a vote of ' : ''}${decidedBy.names.join(', ')}.`,
    confidence !== undefined && `Confidence ${percent(confidence)}.`,
    vote?.decision !== undefined && `${percent(vote.achievedMajority)} chose ${textOf(vote.decision)}.`,
    ...verdicts.map(({ agent, pass, round }) => `${agent} ${pass ? 'passed' : 'failed'} round ${round}.`),
    review?.reason && `“${review.reason}”`,
    ...changes.map(({ action, by = 'somebody' }) => `${by} chose to ${action} it.`),
  ].filter((words) => typeof words === 'string');
}

function Causes({ explanation: { items, cut, missingRuns } }: { explanation: Explanation }) {
  const { run } = useRun();
  const shown = items.slice(0, SHOWN);
  const bearingOf = ({ action }: ExplainedStep): string | undefined => {
    const effect = shown.find(({ causes }) => causes.some((cause) => cause.action === action));
    const relation = effect?.causes.find((cause) => cause.action === action)?.relation;
    return effect && relation && `${RELATIONS[relation]} ${titleOf(effect)}`;
  };
  return (
    <>
      <ol className="run-turns" aria-label="Causes, nearest first">
        {shown.map((item) => (
          <li key={item.action}>
            <div className="row">
              {item.run === run.id ? (
                <StepLink step={item.path}>{titleOf(item)}</StepLink>
              ) : (
                <Link to={pageOfStep(item.run, item.path)}>
                  {titleOf(item)} (run …{item.run.slice(-8)})
                </Link>
              )}
              {item.state !== 'completed' && <StateBadge state={item.state} />}
              {item.distance > 0 && <span className="muted">{bearingOf(item)}</span>}
            </div>
            {groundsOf(item).join(' ')}
          </li>
        ))}
      </ol>
      {(cut || items.length > SHOWN) && (
        <p className="muted">These are the nearest. Open one to go further back.</p>
      )}
      {missingRuns.length > 0 && (
        <p className="muted">Some causes lie in {counted(missingRuns.length, 'run')} no longer kept.</p>
      )}
    </>
  );
}

/** Without a path, for the run's own result. */
export const Why = ({ path = '' }: { path?: string }) => (
  <Loaded query={useReading<Explanation>('explain', { step: path })} what="the explanation">
    {(explanation) => <Causes explanation={explanation} />}
  </Loaded>
);
