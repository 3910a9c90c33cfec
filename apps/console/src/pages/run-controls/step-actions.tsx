import type { ReactNode } from 'react';
import type { StepControls, TakeoverRequest } from '#contracts';
import { call, useRole } from '../../api/index.js';
import { ActionButton, Field, Notice, readJson, textIn } from '../../ui/index.js';
import { routeOf, type RunProps, stepName, useControls } from './controls.js';
import { useFreezing } from './freeze.js';
import { JsonField, textOf } from './json-field.js';
import { RewindButton } from './rewind.js';
import { SignalButton } from './signal.js';

interface Change {
  label: string;
  /** Follows the step's name. */
  effect: string;
  field?: (step: StepControls) => ReactNode;
  read?: (form: FormData) => Partial<TakeoverRequest>;
}

const CHANGES: Record<TakeoverRequest['action'], Change> = {
  supply: {
    label: 'Supply output',
    effect: "completes with your output, in place of its agent's",
    field: ({ output }) => (
      <JsonField label="Output" name="output" initial={textOf(output)} hint="As JSON." />
    ),
    read: (form) => ({ output: readJson(textIn(form, 'output'), 'The output') }),
  },
  edit: {
    label: 'Edit input',
    effect: 'starts afresh with this input',
    field: ({ input }) => <JsonField label="Input" name="input" initial={textOf(input)} hint="As JSON." />,
    read: (form) => ({ input: readJson(textIn(form, 'input'), 'The input') }),
  },
  reassign: {
    label: 'Reassign',
    effect: 'starts afresh with this agent',
    field: ({ agents }) => (
      <Field label="Agent">
        <select name="agent">
          {agents.map((agent) => (
            <option key={agent}>{agent}</option>
          ))}
        </select>
      </Field>
    ),
    read: (form) => ({ agent: textIn(form, 'agent') }),
  },
  retry: { label: 'Retry', effect: 'starts afresh, with the same input and all its attempts' },
  skip: { label: 'Skip', effect: 'is skipped, and so are the steps that need it' },
};

export function StepActions({ run, path }: RunProps & { path: string }) {
  const name = stepName(run, path);
  const step = useControls(run, name)?.step;
  if (!step) return null;
  return (
    <div className="row controls-step">
      {step.signal !== undefined && <SignalButton run={run} name={step.signal} />}
      {run.frozen
        ? step.actions.map((action) => {
            const { label, effect, field, read } = CHANGES[action];
            const act = async (form: FormData) =>
              call(`${routeOf(run)}/takeover`, { body: { step: name, action, ...read?.(form) } });
            return (
              <ActionButton
                key={action}
                label={label}
                role="operator"
                title={`Take over ${name}`}
                verb={label}
                act={act}
              >
                <p>
                  When the run resumes, <strong>{name}</strong> {effect}.
                </p>
                {field?.(step)}
              </ActionButton>
            );
          })
        : step.actions.length > 0 && <TakeOverButton run={run} />}
      {step.opened && <RewindButton run={run} label="Rewind to here" step={name} />}
    </div>
  );
}

function TakeOverButton({ run }: RunProps) {
  const { mutate, error } = useFreezing({ scope: 'run', name: run.id });
  if (!useRole('operator')) return null;
  return (
    <>
      <button onClick={() => mutate(undefined)}>Freeze and take over</button>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </>
  );
}
