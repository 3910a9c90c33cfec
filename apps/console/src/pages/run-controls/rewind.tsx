import { useState } from 'react';
import { useNavigate } from 'react-router';
import type { Json, ReviewView, RunView } from '#contracts';
import { call, useRole } from '../../api/index.js';
import { Field, FormDialog, Notice, readJson, ReasonField, RunLink, textIn } from '../../ui/index.js';
import { routeOf, type RunProps, useControls, useReviews } from './controls.js';
import { JsonField, textOf } from './json-field.js';
import { Preview } from './rewind-preview.js';

const OUTPUT = 'The corrected output';

type RewindProps = RunProps & {
  /** Without it, the person chooses among the workflow's own. */
  step?: string;
};

const openedSteps = ({ steps }: RunView): string[] =>
  Object.entries(steps).flatMap(([name, { state }]) =>
    state === 'pending' || state === 'skipped' ? [] : name,
  );

/** An open review that holds this very output against another. */
const disputeOf = (reviews: ReviewView[], output: Json | undefined): ReviewView | undefined =>
  reviews.find(
    ({ differences, actual, original = actual }) =>
      differences?.length && JSON.stringify(original) === JSON.stringify(output),
  );

export function RewindButton({ run, step, label }: RewindProps & { label: string }) {
  const [isOpen, setOpen] = useState(false);
  const [controls, reviews] = [useControls(run), useReviews(run)];
  const isOffered = useRole('operator') && !run.erasedAt && openedSteps(run).length > 0;
  return (
    <>
      {isOffered && controls && !controls.rewoundAs && <button onClick={() => setOpen(true)}>{label}</button>}
      {isOpen && <RewindDialog run={run} step={step} reviews={reviews} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Where a person most likely wants to go back to. */
function suspectIn(run: RunView, reviews: ReviewView[]): string {
  const names = openedSteps(run);
  return (
    names.find((name) => disputeOf(reviews, run.steps[name]?.output)) ??
    names.find((name) => run.steps[name]?.state === 'failed' || run.steps[name]?.state === 'rejected') ??
    names.at(-1) ??
    ''
  );
}

interface DialogProps extends RunProps {
  step: string | undefined;
  reviews: ReviewView[];
  onClose: () => void;
}

function RewindDialog({ run, step: given, reviews, onClose }: DialogProps) {
  const navigate = useNavigate();
  const [step, setStep] = useState(() => given ?? suspectIn(run, reviews));
  const { output } = useControls(run, given)?.step ?? run.steps[step] ?? {};
  const dispute = disputeOf(reviews, output);
  const suggestion = textOf(dispute ? dispute.expected : output);
  /** Undefined has the step done again. */
  const [correction, setCorrection] = useState(dispute && suggestion);

  function choose(name: string): void {
    const next = disputeOf(reviews, run.steps[name]?.output);
    setStep(name);
    setCorrection(next && textOf(next.expected));
  }

  async function rewind(form: FormData): Promise<void> {
    const body = {
      step,
      output: correction === undefined ? undefined : readJson(correction, OUTPUT),
      reason: textIn(form, 'reason'),
      consent: form.has('consent'),
    };
    await navigate(routeOf(await call<RunView>(`${routeOf(run)}/rewind`, { body })));
  }

  return (
    <FormDialog
      title={given ? `Rewind to ${given}` : 'Rewind the run'}
      verb="Rewind"
      act={rewind}
      onClose={onClose}
    >
      {run.parent && (
        <Notice tone="warn">
          <p>
            This is a child run, and its rewind would stand alone. To correct the whole, rewind its parent{' '}
            <RunLink id={run.parent} />.
          </p>
        </Notice>
      )}
      <div className="controls-rewind">
        <div className="stack">
          {!given && (
            <Field label="Back to the step">
              <select value={step} onChange={(event) => choose(event.target.value)}>
                {openedSteps(run).map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </Field>
          )}
          <div className="controls-choices" role="radiogroup" aria-label={`What to do with ${step}`}>
            <label>
              <input
                type="radio"
                name="how"
                checked={correction === undefined}
                onChange={() => setCorrection(undefined)}
              />
              Run it again
            </label>
            <label>
              <input
                type="radio"
                name="how"
                checked={correction !== undefined}
                onChange={() => setCorrection(suggestion)}
              />
              Correct its output
            </label>
          </div>
          {correction !== undefined && (
            <JsonField
              key={step}
              label="Corrected output"
              name="output"
              initial={correction}
              hint={
                dispute ? `Filled in with what was expected in the review of ${dispute.step}.` : 'As JSON.'
              }
              onChange={setCorrection}
            />
          )}
          <ReasonField />
        </div>
        <Preview run={run} step={step} output={output} correction={correction} />
      </div>
    </FormDialog>
  );
}
