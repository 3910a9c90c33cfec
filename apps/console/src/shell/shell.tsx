import { useSyncExternalStore } from 'react';
import { NavLink, Outlet } from 'react-router';
import type { Identity } from '#contracts';
import { hasRole } from '#contracts/authority';
import { ApiError, isOutage, queries, useApi } from '../api/index.js';
import { type Session, useSession } from '../api/session.js';
import { Loaded, Notice } from '../ui/index.js';
import { Account } from './account.js';
import { SignIn } from './sign-in.js';
import './shell.css';

const SECTIONS = {
  '/': 'Needs you',
  '/runs': 'Runs',
  '/agents': 'Agents',
  '/contracts': 'Contracts',
  '/audit': 'Audit',
};

const SUBMITTERS_SECTIONS = { '/runs/new': 'Start a run' };

export function Shell() {
  const session = useSession();
  return session ? <SignedIn key={`${session.namespace} ${session.token}`} session={session} /> : <SignIn />;
}

function SignedIn({ session }: { session: Session }) {
  // Asked again and again, so that a revoked token stops showing what it was shown.
  const whoami = useApi<Identity>('/whoami');
  const { error } = whoami;
  if (error instanceof ApiError && error.problem?.status === 401) return <SignIn refusal={error.message} />;
  const sections = !whoami.data || hasRole(whoami.data, 'viewer') ? SECTIONS : SUBMITTERS_SECTIONS;
  return (
    <div className="shell">
      <header className="bar">
        <span className="brand">
          <img src="icon.svg" alt="" />
          Muster
        </span>
        <nav aria-label="Sections">
          {Object.entries(sections).map(([to, title]) => (
            <NavLink key={to} to={to} end={to === '/'}>
              {title}
            </NavLink>
          ))}
        </nav>
        <Account session={session} identity={whoami.data} />
      </header>
      <main className="stack">
        <Reconnecting />
        <Loaded query={whoami} what="the console">
          {() => <Outlet />}
        </Loaded>
      </main>
    </div>
  );
}

const cache = queries.getQueryCache();
const watchQueries = (onChange: () => void) => cache.subscribe(() => queueMicrotask(onChange));
const outageNow = () =>
  cache.findAll({ type: 'active' }).find(({ state }) => isOutage(state.error))?.state.error?.message;

function Reconnecting() {
  const outage = useSyncExternalStore(watchQueries, outageNow);
  return (
    outage && (
      <Notice tone="warn">
        <strong>Reconnecting.</strong> {outage} What you see may be out of date.
      </Notice>
    )
  );
}
