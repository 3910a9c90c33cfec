import {
  cloneElement,
  type HTMLAttributes,
  type ReactElement,
  type ReactNode,
  useEffect,
  useId,
  useRef,
  useState,
} from 'react';
import type { Role } from '#contracts';
import { useAction, useRole } from '../api/index.js';
import { Notice } from './states.js';

/** Labels one control. */
export function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: ReactNode;
  children: ReactElement<HTMLAttributes<HTMLElement>>;
}) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function textIn(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === 'string' ? value.trim() : '';
}

export interface DialogProps {
  title: string;
  /** The word on its button. */
  verb: string;
  /** What it throws is shown, and the form stays as it was filled in. */
  act: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function FormDialog({ title, verb, act, onClose, children }: DialogProps) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  const { mutate, error, isPending } = useAction(act);
  const close = (): void => dialog.current?.close();
  useEffect(() => dialog.current?.showModal(), [dialog]);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending) mutate(new FormData(event.currentTarget), { onSuccess: close });
        }}
      >
        <h2 id={id}>{title}</h2>
        {children}
        {error && <Notice tone="bad">{error.message}</Notice>}
        <footer className="row">
          <button type="button" onClick={close}>
            Back
          </button>
          <button className="primary" aria-disabled={isPending}>
            {isPending ? 'Working…' : verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

export const ReasonField = ({ isRequired = true }: { isRequired?: boolean }) => (
  <Field label={isRequired ? 'Reason' : 'Reason (optional)'} hint="It is recorded with your name.">
    <textarea name="reason" rows={2} required={isRequired} />
  </Field>
);

interface ActionProps extends Omit<DialogProps, 'onClose'> {
  label: string;
  /** Whoever lacks it is not shown the button. */
  role: Role;
  className?: string;
}

/** A button that opens a form. */
export function ActionButton({ label, role, className, ...dialog }: ActionProps) {
  const [isOpen, setOpen] = useState(false);
  if (!useRole(role)) return null;
  return (
    <>
      <button className={className} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <FormDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
