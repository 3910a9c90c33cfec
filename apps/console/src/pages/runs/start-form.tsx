import { useMemo, useRef, useState } from 'react';
import { useNavigate } from 'react-router';
import type { RunView, Skill, StartRequest } from '#contracts';
import { parseLabels } from '#contracts/search';
import { call, isOutage, path, useAction } from '../../api/index.js';
import { Card, Field, Notice, textIn } from '../../ui/index.js';
import { InputFields } from './input-fields.js';
import { defaultsOf, entriesOf, fieldOf, valueOf } from './input-schema.js';

const AS_JSON = fieldOf(undefined);

function optionsIn(form: FormData): Partial<StartRequest> {
  const text = (name: string) => textIn(form, name) || undefined;
  const number = (name: string) => (text(name) === undefined ? undefined : Number(text(name)));
  const labels =
    text('labels') === undefined ? undefined : parseLabels(textIn(form, 'labels').replace(/,\s+/g, ','));
  if (text('labels') && !labels)
    throw new Error('Labels read like team=billing,tier=gold, with each name once.');
  const budget = { tokens: number('tokens'), costUsd: number('costUsd') };
  return {
    labels,
    ttl: text('ttl'),
    delay: text('delay'),
    priority: number('priority'),
    fairnessKey: text('fairnessKey'),
    budget: (budget.tokens ?? budget.costUsd) === undefined ? undefined : budget,
  };
}

export function StartForm({ skill }: { skill: Skill }) {
  const navigate = useNavigate();
  const asForm = useMemo(() => fieldOf(skill.input), [skill]);
  const [isJson, setJson] = useState(false);
  const [entries, setEntries] = useState(() => defaultsOf(asForm));
  const [trouble, setTrouble] = useState<string>();
  const field = isJson ? AS_JSON : asForm;
  const lastTry = useRef({ request: '', key: '' });

  const { mutate, error, isPending } = useAction(async (form: FormData) => {
    setTrouble(undefined);
    const body = { ...skill.target, input: valueOf(field, entries), ...optionsIn(form) };
    // After a lost answer, the same request has the same key, and so starts no second run.
    const request = JSON.stringify(body);
    if (lastTry.current.request !== request)
      lastTry.current = { request, key: crypto.getRandomValues(new Uint32Array(4)).join('-') };
    const run = await call<RunView>('/runs', { body, headers: { 'Idempotency-Key': lastTry.current.key } });
    await navigate(path`/runs/${run.id}`);
  });

  function switchView(): void {
    try {
      const carried = entriesOf(isJson ? asForm : AS_JSON, valueOf(field, entries));
      setTrouble(carried ? undefined : 'The form has no place for some of this, so it stays JSON.');
      if (!carried) return;
      setEntries(carried);
      setJson(!isJson);
    } catch (unreadable) {
      setTrouble((unreadable as Error).message);
    }
  }

  const switcher = asForm.kind !== 'json' && (
    <button type="button" onClick={switchView}>
      {isJson ? 'Edit as a form' : 'Edit as JSON'}
    </button>
  );
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) mutate(new FormData(event.currentTarget));
      }}
    >
      <Card title="Input" actions={switcher}>
        <InputFields field={field} entries={entries} onChange={setEntries} />
        {trouble && <Notice tone="bad">{trouble}</Notice>}
      </Card>
      <Options />
      {error && (
        <Notice tone="bad">
          {error.message} {isOutage(error) && "It is safe to try again: the run won't start twice."}
        </Notice>
      )}
      <div className="row">
        <button className="primary" aria-disabled={isPending}>
          {isPending ? 'Starting…' : 'Start run'}
        </button>
      </div>
    </form>
  );
}

const Options = () => (
  <details>
    <summary>Labels, time and budget</summary>
    <div className="runs-options">
      <Field label="Labels" hint="Such as team=billing,tier=gold. Never masked.">
        <input name="labels" />
      </Field>
      <Field label="Fairness key" hint="Whose run it is, such as a tenant.">
        <input name="fairnessKey" />
      </Field>
      <Field label="Time limit" hint="Such as 10m.">
        <input name="ttl" />
      </Field>
      <Field label="Delay" hint="Such as 1h30m.">
        <input name="delay" />
      </Field>
      <Field label="Most tokens">
        <input name="tokens" type="number" min={1} />
      </Field>
      <Field label="Most US dollars">
        <input name="costUsd" type="number" min={0} step="any" />
      </Field>
      <Field label="Priority" hint="From -100 to 100. Higher goes first.">
        <input name="priority" type="number" min={-100} max={100} />
      </Field>
    </div>
  </details>
);
