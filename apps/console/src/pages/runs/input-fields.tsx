import type { Json } from '#contracts';
import { Field } from '../../ui/index.js';
import type { Entries, InputField } from './input-schema.js';

interface Props {
  field: InputField;
  entries: Entries;
  onChange: (entries: Entries) => void;
}

const numberIn = (value: Json | undefined) => (typeof value === 'number' ? value : undefined);

function hintOf({ kind, schema: { description, type }, isRequired }: InputField): string {
  const json = type === 'array' ? 'A JSON list, such as ["a", "b"].' : 'As JSON.';
  return [!isRequired && 'Optional.', description, kind === 'json' && json]
    .filter((part) => typeof part === 'string')
    .join(' ');
}

export function InputFields({ field, entries, onChange }: Props) {
  if (field.kind !== 'group') {
    return (
      <Field label={field.name} hint={hintOf(field)}>
        {controlFor({ field, entries, onChange })}
      </Field>
    );
  }
  const members = field.fields.map((member) => (
    <InputFields key={member.name} field={member} entries={entries} onChange={onChange} />
  ));
  if (field.pointer === '') return members;
  return (
    <fieldset className="runs-group stack">
      <legend>{field.name}</legend>
      {hintOf(field) && <p className="muted">{hintOf(field)}</p>}
      {members}
    </fieldset>
  );
}

function controlFor({ field, entries, onChange }: Props) {
  const { pointer, schema, isRequired } = field;
  const control = {
    value: entries[pointer] ?? '',
    // With no input at all, a run gets null.
    required: isRequired && (pointer !== '' || field.kind !== 'json'),
    autoComplete: 'off',
    onChange: ({ target }: { target: { value: string } }) =>
      onChange({ ...entries, [pointer]: target.value }),
  };
  if (field.kind === 'choice') {
    return (
      <select {...control}>
        <option value="" />
        {field.options.map((option, index) => (
          <option key={index} value={JSON.stringify(option)}>
            {typeof option === 'string' ? option : JSON.stringify(option)}
          </option>
        ))}
      </select>
    );
  }
  if (field.kind === 'number') {
    const isWhole = schema.type === 'integer';
    const min = numberIn(schema.minimum);
    return (
      <input
        {...control}
        type="number"
        step={isWhole ? 1 : 'any'}
        min={isWhole && min ? Math.ceil(min) : min}
        max={numberIn(schema.maximum)}
      />
    );
  }
  if (field.kind === 'text') return <textarea {...control} className="runs-text" rows={1} />;
  return <textarea {...control} className="runs-json" rows={pointer === '' ? 10 : 3} spellCheck={false} />;
}
