import { download, path, useAction } from '../../api/index.js';
import { AgentLink, Card, counted, Facts, Notice, RunLink, span, spending, When } from '../../ui/index.js';
import { useControls } from '../run-controls/controls.js';
import { Disclosure, FailureText, Payload, Section } from './payload.js';
import { StepLink, useRun } from './run-context.js';
import { Why } from './step/why.js';
import { Waits } from './waits.js';
import { Marks } from './words.js';

const MARKED_SHOWN = 10;
const EXPORTS = [
  ['Results', 'snapshot', 'results.json'],
  ['xAPI', 'xapi', 'xapi.json'],
  ['Mermaid', 'mermaid', 'sequence.mmd'],
] as const;

export function Lineage() {
  const { id, createdAt, closedAt, usage, parent, rewindOf, shadowOf } = useRun().run;
  const spent = spending(usage);
  return (
    <>
      <code>{id}</code> · started <When at={createdAt} />
      {closedAt && ` · took ${span(Date.parse(closedAt) - Date.parse(createdAt))}`}
      {spent && ` · ${spent}`}
      {Object.entries({ 'child of': parent, 'rewind of': rewindOf, 'shadow of': shadowOf }).map(
        ([relation, other]) =>
          other && (
            <span key={relation}>
              {' '}
              · {relation} <RunLink id={other} />
            </span>
          ),
      )}
    </>
  );
}

export function RunFailure() {
  const { run, tree, selected } = useRun();
  const { cause } = tree.outline;
  // The notice of a rewind says all that there is to say of the cancel that came with it.
  const isReplaced = useControls(run)?.rewoundAs !== undefined && run.state === 'canceled';
  if (!run.error || isReplaced) return null;
  const message = cause ? run.error.message.replace(/^(?:(?:Step|Item) \S+: )+/, '') : run.error.message;
  return (
    <Notice
      tone={run.state === 'canceled' ? 'plain' : 'bad'}
      action={cause && cause !== selected && <StepLink step={cause}>Show the cause</StepLink>}
    >
      <strong>
        {cause ? `It failed at ${cause}.` : `It ${run.state === 'failed' ? '' : 'was '}${run.state}.`}
      </strong>{' '}
      <FailureText error={{ ...run.error, message }} isBrief />
    </Notice>
  );
}

function Exports() {
  const { id } = useRun().run;
  const { mutate, error } = useAction(([, format, file]: (typeof EXPORTS)[number]) =>
    download(path`/runs/${id}/export?format=${format}`, `${id}-${file}`),
  );
  return (
    <Section title="Download">
      <div className="row">
        {EXPORTS.map((each) => (
          <button key={each[0]} onClick={() => mutate(each)}>
            {each[0]}
          </button>
        ))}
      </div>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </Section>
  );
}

/** Stands where a step's panel would, while no step is chosen. */
export function Summary() {
  const { run, tree } = useRun();
  const { steps } = tree.outline;
  const marked = steps.filter(({ marks }) => marks?.includes('drift') || marks?.includes('watch'));
  const labels = Object.entries(run.labels ?? {}).map(([name, value]) => `${name}=${value}`);
  return (
    <Card title="This run">
      <Waits steps={steps} />
      {marked.slice(0, MARKED_SHOWN).map((step) => (
        <p key={step.path} className="row">
          <Marks marks={step.marks} /> at <StepLink step={step.path} />
        </p>
      ))}
      <Facts
        of={{
          Agent: run.agent && <AgentLink name={run.agent} />,
          Size: `${counted(steps.filter(({ kind, action }) => kind === 'task' && action).length, 'task')}, ${counted(tree.outline.seq, 'event')}`,
          Starts: run.startAt && <When at={run.startAt} />,
          Expires: run.expiresAt && <When at={run.expiresAt} />,
          Erased: run.erasedAt && <When at={run.erasedAt} />,
          Budget: run.budget && spending({ inputTokens: run.budget.tokens, costUsd: run.budget.costUsd }),
          Schedule: run.schedule,
          'Fairness key': run.fairnessKey,
          Labels: labels.join(', ') || undefined,
        }}
      />
      <Payload title="Output" value={run.output} />
      <Payload title="Input" value={run.input} />
      {run.closedAt && (
        <Disclosure summary="Why this result?">
          <Why />
        </Disclosure>
      )}
      <Exports />
    </Card>
  );
}
