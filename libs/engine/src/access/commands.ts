import type { Action, ActionDetails, DenialCause, Identity, TokenRequest } from '#contracts';

export interface CreateToken {
  type: 'create-token';
  id: string;
  /** Of the secret, which no log ever sees. */
  hash: string;
  request: TokenRequest & { namespaces: string[] };
  creator: Identity;
}

export interface Denials extends Action {
  cause: DenialCause;
  count: number;
}

export interface EndAction {
  type: 'end-action';
  id: string;
  /** The refusal's, if it was refused. */
  code?: string | undefined;
  details?: ActionDetails | undefined;
}

export type AccessCommand =
  | CreateToken
  | { type: 'revoke-token'; id: string }
  | { type: 'begin-action'; id: string; action: Action }
  | EndAction
  | { type: 'note-denials'; id: string; denials: Denials };
