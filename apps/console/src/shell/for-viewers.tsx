import { Link, Navigate, Outlet, useMatch } from 'react-router';
import { useRole } from '../api/index.js';
import { Empty, Page } from '../ui/index.js';

/** Around the pages that read the whole fleet. A submitter can't, so its home is the form that starts a run. */
export function ForViewers() {
  const [isViewer, isHome] = [useRole('viewer'), useMatch('/')];
  if (isViewer) return <Outlet />;
  if (isHome) return <Navigate to="/runs/new" replace />;
  return (
    <Page title="This page needs the role viewer">
      <Empty title="Your token can't read the fleet">
        A submitter can <Link to="/runs/new">start a run</Link>, and follow it at the run's own address.
      </Empty>
    </Page>
  );
}
