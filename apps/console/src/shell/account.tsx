import { useState } from 'react';
import { useNavigate } from 'react-router';
import type { Identity } from '#contracts';
import { type Session, setSession } from '../api/session.js';
import { Facts, Field, FormDialog, textIn } from '../ui/index.js';

const THEME_KEY = 'muster-theme';
const THEMES = { system: 'As the system', light: 'Light', dark: 'Dark' };

function setTheme(theme: string): void {
  localStorage.setItem(THEME_KEY, theme);
  document.documentElement.dataset.theme = theme;
}
setTheme(localStorage.getItem(THEME_KEY) ?? 'system');

export const NamespaceField = ({ value }: { value: string }) => (
  <Field label="Namespace">
    <input
      name="namespace"
      defaultValue={value}
      required
      pattern="[a-z0-9][a-z0-9\-]*"
      title="Lowercase letters, digits and hyphens"
      autoCapitalize="none"
    />
  </Field>
);

export function Account({ session, identity }: { session: Session; identity: Identity | undefined }) {
  const [isOpen, setOpen] = useState(false);
  const navigate = useNavigate();
  async function save(form: FormData): Promise<void> {
    setTheme(textIn(form, 'theme'));
    const namespace = textIn(form, 'namespace');
    if (namespace === session.namespace) return;
    await navigate('/');
    setSession({ ...session, namespace });
  }
  return (
    <>
      <button className="quiet account" onClick={() => setOpen(true)}>
        <span>
          {identity?.name ?? 'Account'} in {session.namespace}
        </span>
      </button>
      {isOpen && (
        <FormDialog title="Account" verb="Save" act={save} onClose={() => setOpen(false)}>
          <Facts
            of={{
              Name: identity?.name,
              Roles: identity?.roles.join(', '),
              Namespaces: identity?.namespaces.join(', '),
            }}
          />
          <NamespaceField value={session.namespace} />
          <Field label="Theme">
            <select name="theme" defaultValue={document.documentElement.dataset.theme}>
              {Object.entries(THEMES).map(([theme, title]) => (
                <option key={theme} value={theme}>
                  {title}
                </option>
              ))}
            </select>
          </Field>
          <div>
            <button type="button" onClick={() => setSession()}>
              Sign out
            </button>
          </div>
        </FormDialog>
      )}
    </>
  );
}
