import { call } from '../../api/index.js';
import { ActionButton, ReasonField, textIn } from '../../ui/index.js';
import { TakeoverComparison } from './comparison.js';
import { routeOf, type RunProps, useControls, useStewardRole } from './controls.js';
import { FreezeSwitch } from './freeze.js';
import { RewindButton } from './rewind.js';

export function RunActions({ run }: RunProps) {
  const controls = useControls(run);
  const role = useStewardRole();
  const { freezes = [], takeover } = controls ?? {};
  const isFrozen = freezes.some(({ scope, target }) => scope === 'run' && target === run.id);
  const cancel = (form: FormData) =>
    call(`${routeOf(run)}/cancel`, { body: { reason: textIn(form, 'reason') || undefined } });
  return (
    <>
      {!run.closedAt && (
        <FreezeSwitch scope="run" name={run.id} isFrozen={isFrozen || takeover !== undefined}>
          {takeover && <TakeoverComparison run={run} />}
        </FreezeSwitch>
      )}
      <RewindButton run={run} label="Rewind" />
      {!run.closedAt && (role === 'operator' || !run.parent) && (
        <ActionButton
          label="Cancel run"
          className="danger"
          role={role}
          title="Cancel the run"
          verb="Cancel run"
          act={cancel}
        >
          <p>
            Its open tasks and child runs are stopped, and it can't be resumed. To stop it for now, freeze it.
          </p>
          <ReasonField isRequired={false} />
        </ActionButton>
      )}
    </>
  );
}
