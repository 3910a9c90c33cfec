import type { ReactNode } from 'react';
import type { Json } from '#contracts';
import { MASK } from '#contracts/privacy';
import { Field } from '../../ui/index.js';

export const textOf = (value: Json | undefined): string =>
  value === undefined ? '' : JSON.stringify(value, null, 2);

interface JsonFieldProps {
  label: string;
  name: string;
  initial: string;
  hint?: ReactNode;
  isRequired?: boolean;
  onChange?: (text: string) => void;
}

export function JsonField({ label, name, initial, hint, isRequired = true, onChange }: JsonFieldProps) {
  const advice = initial.includes(MASK)
    ? `Put the real value in place of each ${MASK}. Revealing the run shows them.`
    : hint;
  return (
    <Field label={label} hint={advice}>
      <textarea
        className="controls-json"
        name={name}
        defaultValue={initial}
        rows={Math.min(12, Math.max(3, initial.split('\n').length))}
        required={isRequired}
        spellCheck={false}
        autoComplete="off"
        onChange={(event) => onChange?.(event.target.value)}
      />
    </Field>
  );
}
