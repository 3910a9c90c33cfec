import { useMutation } from '@tanstack/react-query';
import { call } from '../api/index.js';
import { session, setSession } from '../api/session.js';
import { Card, Field, Notice, Page, textIn } from '../ui/index.js';
import { NamespaceField } from './account.js';

async function signIn(form: FormData): Promise<void> {
  const as = { token: textIn(form, 'token'), namespace: textIn(form, 'namespace'), isKept: form.has('keep') };
  await call('/whoami', { as });
  setSession(as);
}

/** @param refusal Why the last token no longer serves. */
export function SignIn({ refusal }: { refusal?: string }) {
  const { mutate, error } = useMutation({ mutationFn: signIn });
  const trouble = error?.message ?? refusal;
  return (
    <main className="sign-in">
      <Page
        title="Sign in"
        about={
          <>
            Make a token with <code>muster tokens create</code>, or open the link that <code>muster dev</code>{' '}
            prints.
          </>
        }
      >
        <Card>
          <form
            className="stack"
            onSubmit={(event) => {
              event.preventDefault();
              mutate(new FormData(event.currentTarget));
            }}
          >
            <Field label="Token">
              <input
                name="token"
                type="password"
                required
                pattern="\s*[!-~]+\s*"
                autoComplete="current-password"
              />
            </Field>
            <NamespaceField value={session()?.namespace ?? 'default'} />
            <label className="row">
              <input name="keep" type="checkbox" /> Stay signed in on this device
            </label>
            {trouble && <Notice tone="bad">{trouble}</Notice>}
            <button className="primary">Sign in</button>
          </form>
        </Card>
      </Page>
    </main>
  );
}
