import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import * as http from 'node:http';
import * as https from 'node:https';
import type { LookupFunction } from 'node:net';
import { type Clock, within } from '#clock';
import type { AllowList } from './allow-list.js';

const ANSWER_WITHIN_MS = 10_000;

export interface Posting {
  url: string;
  headers: Record<string, string>;
  body: string;
}

export type Resolve = (hostname: string) => Promise<LookupAddress[]>;

const askSystem: Resolve = (hostname) => lookup(hostname, { all: true });

/**
 * Posts within an allow-list, and rejects unless the receiver answers with success. The addresses that are
 * checked are the ones that the socket is given, no redirect is followed, and the answer's body is not read.
 */
export async function guardedPost(
  { url, headers, body }: Posting,
  allowList: AllowList,
  clock: Clock,
  resolve = askSystem,
): Promise<void> {
  const target = new URL(url);
  const objection = allowList.objectionTo(target);
  if (objection) throw new Error(objection);
  // A connection of its own, since one from a pool may have been opened under another list.
  const options = { method: 'POST', headers, agent: false, lookup: checkedLookup(allowList, resolve) };
  const request = (target.protocol === 'https:' ? https : http).request(target, options);
  const answered = new Promise<number>((answer, fail) => {
    request.on('response', ({ statusCode = 0 }) => answer(statusCode)).on('error', fail);
    request.end(body);
  });
  try {
    const late = (): Error => new Error(`No answer came within ${ANSWER_WITHIN_MS / 1000} s.`);
    const status = await within(clock, ANSWER_WITHIN_MS, answered, late);
    if (status < 200 || status > 299) throw new Error(`The receiver answered ${status}.`);
  } finally {
    request.destroy();
  }
}

const notPublic = (hostname: string, found: LookupAddress[], { variable }: AllowList): Error =>
  new Error(
    `${hostname} leads to ${found.map(({ address }) => address).join(', ')}, which is not public. ` +
      `If that is meant, add its range to ${variable}.`,
  );

const checkedLookup =
  (allowList: AllowList, resolve: Resolve): LookupFunction =>
  (hostname, { all }, done) => {
    const choose = (found: LookupAddress[]): void => {
      const allowed = found.filter(({ address }) => allowList.letsResolve(hostname, address));
      const [first] = allowed;
      if (first) done(null, all ? allowed : first.address, first.family);
      else done(notPublic(hostname, found, allowList), []);
    };
    resolve(hostname).then(choose, (error: unknown) => done(error as Error, []));
  };
