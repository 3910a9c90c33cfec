import type { DeviationView } from '#contracts';
import { MAX_DEVIATION_TEXT_LENGTH } from '#contracts/deviation';
import { call, path, useIdentity } from '../../api/index.js';
import { ActionButton, Field, textIn } from '../../ui/index.js';

export function DeviationActions({ deviation: { id, state, cause, owner } }: { deviation: DeviationView }) {
  const me = useIdentity()?.name;
  if (state !== 'open') return null;
  const post = (action: string, field: string) => (form: FormData) =>
    call(path`/deviations/${id}/${action}`, { body: { [field]: textIn(form, field) } });
  return (
    <>
      <ActionButton
        label="Assign"
        role="operator"
        title="Assign this deviation"
        verb="Assign"
        act={post('assign', 'owner')}
      >
        <p>{cause}</p>
        <Field label="Owner" hint="A person or a team.">
          <input name="owner" required defaultValue={owner ?? me} />
        </Field>
      </ActionButton>
      <ActionButton
        label="Resolve"
        role="operator"
        title="Resolve this deviation"
        verb="Resolve"
        act={post('resolve', 'correction')}
      >
        <p>{cause}</p>
        <Field
          label="Correction"
          hint="What was done about it. The register is never erased, so leave out personal data."
        >
          <textarea name="correction" rows={3} required maxLength={MAX_DEVIATION_TEXT_LENGTH} />
        </Field>
      </ActionButton>
    </>
  );
}
