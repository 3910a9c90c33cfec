import { call, path } from '../../api/index.js';
import { ActionButton, readJson, textIn } from '../../ui/index.js';
import { routeOf, type RunProps, useStewardRole } from './controls.js';
import { JsonField } from './json-field.js';

export function SignalButton({ run, name }: RunProps & { name: string }) {
  const send = async (form: FormData) =>
    call(routeOf(run) + path`/signals/${name}`, {
      body: readJson(textIn(form, 'body') || 'null', 'The body'),
    });
  return (
    <ActionButton
      label="Send signal"
      role={useStewardRole()}
      title={`Send the signal ${name}`}
      verb="Send"
      act={send}
    >
      <JsonField
        label="Body (optional)"
        name="body"
        initial=""
        isRequired={false}
        hint="As JSON. It becomes the output of the step that waits."
      />
    </ActionButton>
  );
}
