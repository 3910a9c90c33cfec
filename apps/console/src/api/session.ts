import { useSyncExternalStore } from 'react';

export interface Session {
  token: string;
  namespace: string;
  /** Whether it outlasts the tab. */
  isKept: boolean;
}

const KEY = 'muster-session';
const SIGN_IN_LINK = '#/sign-in?';
const listeners = new Set<() => void>();
let current = stored();

function stored(): Session | undefined {
  try {
    return (
      (JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? 'null') as Session | null) ??
      undefined
    );
  } catch {
    return undefined;
  }
}

export const session = (): Session | undefined => current;

/** With nothing, signs out. */
export function setSession(next?: Session): void {
  current = next;
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  if (next) (next.isKept ? localStorage : sessionStorage).setItem(KEY, JSON.stringify(next));
  for (const listener of listeners) listener();
}

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSession = (): Session | undefined => useSyncExternalStore(onSessionChange, session);

/** The token of `#/sign-in?token=…` is in the fragment, which a browser sends to no server. */
export function takeSignInLink(): void {
  if (!location.hash.startsWith(SIGN_IN_LINK)) return;
  const given = new URLSearchParams(location.hash.slice(SIGN_IN_LINK.length));
  history.replaceState(null, '', '#/');
  setSession({
    token: given.get('token') ?? '',
    namespace: given.get('namespace') ?? 'default',
    isKept: true,
  });
}
