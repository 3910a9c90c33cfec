import type { Role } from './authority.js';
import { type ErrorCode, Refusal } from './errors.js';

/** In a list of namespaces: every one, and what belongs to the whole fleet. */
export const ALL_NAMESPACES = '*';
/** A longer reason is cut in the record of actions. */
export const MAX_RECORDED_REASON_LENGTH = 1000;

/** What a caller may do. A list that is absent restricts nothing. */
export interface Rights {
  roles: Role[];
  namespaces: string[];
  /** What it may start. The two are given together or not at all. */
  workflows?: string[] | undefined;
  agents?: string[] | undefined;
  grants?: string[] | undefined;
  expiresAt?: string | undefined;
}

/** Whoever a bearer token stands for. */
export interface Identity extends Rights {
  /** `admin`, `token:NAME` or `oidc:SUBJECT`. */
  name: string;
  /** The id of the API token, if it is one. */
  tokenId?: string | undefined;
}

/** What is left out is as the creator's own, except `namespaces`, which is the request's. */
export interface TokenRequest extends Pick<Rights, 'roles' | 'workflows' | 'agents' | 'grants'> {
  name: string;
  namespaces?: string[] | undefined;
  ttl?: string | undefined;
  /** Lets it share its name, and so its runs, with tokens that it is to replace. Limits left out are the newest one's. */
  rotate?: boolean | undefined;
}

export interface TokenView extends Rights {
  id: string;
  name: string;
  createdAt: string;
  createdBy: string;
}

/** The only time that the secret is shown. */
export interface NewToken extends TokenView {
  token: string;
}

/** Small facts about an action. Never a payload. */
export type ActionDetails = Record<string, string | number | boolean | undefined>;

/** Who does what, and why. */
export interface Action {
  action: string;
  /** Absent for a denial of a caller that was not recognised. */
  by?: string | undefined;
  tokenId?: string | undefined;
  /** Only in the fleet's record: the namespace that the request named. */
  namespace?: string | undefined;
  target?: string | undefined;
  reason?: string | undefined;
  details?: ActionDetails | undefined;
}

export interface ActionView extends Action {
  seq: number;
  at: string;
  /** `unknown` while it is under way, and for good if an outage or a crash came before its end was recorded. */
  outcome: 'done' | 'refused' | 'denied' | 'unknown';
  /** A refusal's code, or a denial's cause. */
  code?: string | undefined;
  /** How many like denials the entry stands for. */
  count?: number | undefined;
}

export interface ActionFilter {
  action?: string | undefined;
  by?: string | undefined;
  target?: string | undefined;
  outcome?: ActionView['outcome'] | undefined;
}

export const DENIAL_CAUSES = [
  'no-token',
  'bad-token',
  'expired-token',
  'namespace',
  'role',
  'scope',
  'not-own-run',
  'policy',
] as const;
export type DenialCause = (typeof DENIAL_CAUSES)[number];

/** A refusal for who the caller is, rather than for what it asks. */
export class Denied extends Refusal {
  constructor(
    readonly because: DenialCause,
    code: Extract<ErrorCode, 'unauthorized' | 'forbidden' | 'not-found'>,
    message: string,
  ) {
    super(code, message);
  }
}

/** Asked about `ALL_NAMESPACES`, it tells whether the rights span the fleet. */
export const reaches = ({ namespaces }: Pick<Rights, 'namespaces'>, namespace: string): boolean =>
  namespaces.includes(ALL_NAMESPACES) || namespaces.includes(namespace);
