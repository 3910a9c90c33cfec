import { Link, useRouteError } from 'react-router';
import { Notice, Page } from '../ui/index.js';

export const NotFound = () => (
  <Page title="No such page">
    <p>
      Go to <Link to="/">what needs you</Link>.
    </p>
  </Page>
);

/** After an upgrade, a tab that was open asks for files that are gone. */
export function Broken() {
  const error = useRouteError();
  return (
    <Page title="This page broke">
      <Notice tone="bad" action={<button onClick={() => location.reload()}>Reload</button>}>
        {error instanceof Error && error.message} If Muster has been upgraded, reloading mends it.
      </Notice>
    </Page>
  );
}
