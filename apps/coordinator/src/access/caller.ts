import {
  type Action,
  type ActionDetails,
  Denied,
  hasRole,
  type Identity,
  type Principal,
  ROLES,
  type StartRequest,
} from '#contracts';
import type { ActionLog, Coordinator } from '#control';
import { noSuchRun, submitterOf } from '#engine';
import { denialToStart, lacksRole } from './requirements.js';

export interface Visit {
  identity: Identity;
  namespace: string;
  /** From the header `Muster-Reason`. */
  reason: string | undefined;
  /** Counts and records the error, if it is a denial. */
  noteDenial: (error: unknown) => void;
}

export interface Recording<Result> {
  /** Another record than that of the request's namespace. */
  log?: ActionLog | undefined;
  summarise?: ((result: Result) => ActionDetails) | undefined;
}

/** Whoever makes one request: the checks that depend on what it asks, and the record of what it does. */
export class Caller {
  readonly identity: Identity;
  readonly namespace: string;
  readonly reason: string | undefined;
  readonly noteDenial: Visit['noteDenial'];

  constructor(
    private readonly coordinator: Coordinator,
    visit: Visit,
  ) {
    ({
      identity: this.identity,
      namespace: this.namespace,
      reason: this.reason,
      noteDenial: this.noteDenial,
    } = visit);
  }

  /** Throws if it may not start this. */
  principalFor(request: StartRequest): Principal {
    const denial = denialToStart(this.identity, request);
    if (denial) throw denial;
    return this.principal;
  }

  /** The caller as the engine knows it, with every role that its own include. */
  get principal(): Principal {
    const { identity } = this;
    return {
      name: identity.name,
      roles: ROLES.filter((role) => hasRole(identity, role)),
      grants: identity.grants,
    };
  }

  async checkMayRead(run: string): Promise<void> {
    if (!hasRole(this.identity, 'viewer')) await this.checkOwns(run, 'run');
  }

  /** To one who may not see it, another's run is answered as one that doesn't exist. */
  async checkOwns(id: string, kind: 'run' | 'root-run'): Promise<void> {
    const { submitter, isChild } = await this.coordinator
      .in(this.namespace)
      .runs.read(id, (run) => ({ submitter: submitterOf(run), isChild: run.terms.ancestors !== undefined }));
    if (submitter !== this.identity.name && hasRole(this.identity, 'viewer'))
      throw lacksRole(this.identity, 'operator', "For another's run, this");
    if (submitter !== this.identity.name) throw new Denied('not-own-run', 'not-found', noSuchRun(id).message);
    if (isChild && kind === 'root-run') throw lacksRole(this.identity, 'operator', 'For a child run, this');
  }

  /** Does the work once the record has who does it and why. */
  async recorded<Result>(
    action: Pick<Action, 'action' | 'target' | 'reason' | 'details'>,
    work: () => Promise<Result>,
    { log, summarise }: Recording<Result> = {},
  ): Promise<Result> {
    const { name: by, tokenId } = this.identity;
    const entry = { ...action, by, tokenId, reason: action.reason ?? this.reason };
    const { coordinator, namespace } = this;
    if (log) return log.record(entry, work, summarise);
    // Only an admin, who could create the namespace, gets a record begun under a new name.
    return hasRole(this.identity, 'admin') || (await coordinator.access.hasNamespace(namespace))
      ? coordinator.in(namespace).actions.record(entry, work, summarise)
      : coordinator.access.actions.record({ ...entry, namespace }, work, summarise);
  }
}
