import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { FreezeView, Page } from '#contracts';
import { call, path, useAction, useApi, useRole } from '../../api/index.js';
import { AgentLink, FormDialog, Notice, ReasonField, RunLink, textIn, When } from '../../ui/index.js';
import { EvidenceButton } from './evidence.js';

/** Stopping comes first, and explaining later: the resume asks for a reason. */
const DEFAULT_REASON = 'Stopped from the console, to look into it.';

type Target = { scope: 'namespace'; name?: undefined } | { scope: 'agent' | 'run'; name: string };

const routeOf = ({ scope, name }: Target): string =>
  scope === 'namespace' ? '/namespace' : path`/${scope}s/${name}`;

const nameOf = ({ scope, name }: Target): string => (scope === 'agent' ? name : `the ${scope}`);

type SwitchProps = Target & {
  isFrozen: boolean;
  /** Shown before a resume. */
  children?: ReactNode;
};

/** One button for both, so that the keyboard keeps its place. */
export function FreezeSwitch({ isFrozen, children, ...target }: SwitchProps) {
  const [isResuming, setResuming] = useState(false);
  const freeze = useFreezing(target);
  if (!useRole('operator')) return null;
  return (
    <>
      <button
        className={isFrozen ? 'primary' : 'controls-freeze'}
        aria-disabled={freeze.isPending}
        onClick={() => (isFrozen ? setResuming(true) : freeze.mutate(undefined))}
      >
        {isFrozen ? 'Resume' : 'Freeze'}
        {target.scope === 'namespace' && ' everything'}
      </button>
      {freeze.error && <Notice tone="bad">{freeze.error.message}</Notice>}
      {isResuming && (
        <FormDialog
          title={`Resume ${nameOf(target)}`}
          verb="Resume"
          act={(form) => call(`${routeOf(target)}/resume`, { body: { reason: textIn(form, 'reason') } })}
          onClose={() => setResuming(false)}
        >
          <p>Work goes on from where it stood, and the results that were held take effect.</p>
          {children}
          <ReasonField />
        </FormDialog>
      )}
    </>
  );
}

export const useFreezing = (target: Target) =>
  useAction(() => call(`${routeOf(target)}/freeze`, { body: { reason: DEFAULT_REASON } }));

function useFreeze({ scope, name }: Target): FreezeView | undefined {
  const { data } = useApi<Page<FreezeView>>('/freezes?limit=1000', { isEnabled: useRole('viewer') });
  return data?.items.find((freeze) => freeze.scope === scope && (freeze.target || undefined) === name);
}

/** Freezes in one click. While the freeze stands, it resumes. */
export const FreezeButton = (target: Target) => (
  <FreezeSwitch {...target} isFrozen={useFreeze(target) !== undefined} />
);

export function FreezeNotice(target: Target) {
  const freeze = useFreeze(target);
  return freeze ? <Frozen freeze={freeze} /> : null;
}

interface FrozenProps {
  freeze: FreezeView;
  /** The run whose page it is on. */
  run?: string;
  children?: ReactNode;
}

export function Frozen({ freeze, run, children }: FrozenProps) {
  const { id, scope, target = '', by, since, reason, expiresAt } = freeze;
  const subject = {
    namespace: (
      <>
        <Link to="/">The whole namespace</Link> is frozen
      </>
    ),
    agent: (
      <>
        <AgentLink name={target} /> is frozen
      </>
    ),
    run:
      target === run ? (
        'Frozen'
      ) : (
        <>
          Frozen with the run <RunLink id={target} />
        </>
      ),
  }[scope];
  return (
    <Notice tone="frozen" action={<EvidenceButton freeze={id} />}>
      <p>
        <strong>{subject}</strong>
        {by && ` by ${by}`}, <When at={since} />: {reason}
      </p>
      <p>
        {children} Unless it is resumed, {scope === 'run' ? 'it fails' : 'a person is asked'}{' '}
        <When at={expiresAt} />.
      </p>
    </Notice>
  );
}
