import type { CycleReport, ReviewView } from '#contracts';
import { cycleReportIn, tasksAhead } from '#contracts/review-kinds';
import { Badge, Card, counted } from '../../ui/index.js';
import { Comparison, Fields } from './comparison.js';
import { wordingOf } from './wording.js';

/** What is to be judged. */
export function Subject({ review }: { review: ReviewView }) {
  const { expected, actual, original } = review;
  const report = cycleReportIn(review);
  if (report) return <Cycle report={report} />;
  const { value } = wordingOf(review);
  return (
    <>
      {expected === undefined ? (
        <Card title={value}>
          <Fields label={value} value={actual} />
        </Card>
      ) : (
        <Card title="Expected and actual">
          <Comparison
            label="Expected and actual"
            titles={['Expected', 'Actual']}
            expected={expected}
            actual={actual}
          />
        </Card>
      )}
      {original !== undefined && (
        <Card title="The correction">
          <Comparison label="The correction" titles={['Now', 'Before']} expected={actual} actual={original} />
        </Card>
      )}
    </>
  );
}

function Cycle({ report }: { report: CycleReport }) {
  const { goal, round, tokens, plan, tasks = [], flaw, conflicts, results } = report;
  const spent = [counted(round, 'round'), tokens > 0 && counted(tokens, 'token')].filter(Boolean).join(' · ');
  const texts = conflicts.map((conflict) => JSON.stringify(conflict));
  return (
    <>
      <Card title="Where it stuck" actions={<span className="muted">{spent}</span>}>
        {flaw && <p>The planner's last answer was refused: {flaw}</p>}
        {conflicts.length === 0 && !flaw && <p className="muted">The planner has named no conflict.</p>}
        {conflicts.length > 0 && (
          <ol className="review-conflicts" aria-label="Conflicts, oldest first">
            {conflicts.map((conflict, index) => (
              <li key={index}>
                <Fields label={`Conflict ${index + 1}`} value={conflict} />
                {texts.indexOf(JSON.stringify(conflict)) < index && <Badge tone="warn">came up before</Badge>}
              </li>
            ))}
          </ol>
        )}
      </Card>
      <Card title="Goal">
        <Fields label="Goal" value={goal} />
      </Card>
      <Card title="The work so far">
        <div className="review-work">
          {plan !== undefined && JSON.stringify(plan) !== JSON.stringify(tasks) && (
            <details open>
              <summary>The partial plan</summary>
              <Fields label="The partial plan" value={plan} />
            </details>
          )}
          {results.map(({ key, agent, output, error }) => (
            <details key={key}>
              <summary>
                {key} <span className="muted">by {agent}</span>{' '}
                <Badge tone={error ? 'bad' : 'good'}>{error ? 'failed' : 'done'}</Badge>
              </summary>
              <Fields label={`Result of ${key}`} value={error?.message ?? output} />
            </details>
          ))}
          {tasksAhead(report).map(({ key, agent, input }) => (
            <details key={key}>
              <summary>
                {key} <span className="muted">for {agent}</span> <Badge>planned</Badge>
              </summary>
              <Fields label={`Input of ${key}`} value={input} />
            </details>
          ))}
        </div>
      </Card>
    </>
  );
}
