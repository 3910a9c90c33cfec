import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { messageOf, quoted } from '#contracts';
import { CliError, usageError } from '../errors.js';
import type { BrokerAdmin, BrokerUser } from './broker-user.js';

const PATIENCE_MS = 15_000;

/** RabbitMQ's management plugin, as the operator's own user. */
export class ManagementApi implements BrokerAdmin {
  private readonly base: URL;

  constructor(
    url: string,
    private readonly tlsCaFile?: string,
  ) {
    const base = URL.parse(url);
    if (!base?.password || !['http:', 'https:'].includes(base.protocol)) {
      const form =
        'http://USER:PASSWORD@HOST:15672 or https://…, with any / ? # % in the password percent-encoded';
      throw usageError(`MUSTER_MANAGEMENT_URL is not valid. It must be ${form}.`);
    }
    this.base = base;
    this.base.pathname = this.base.pathname.replace(/(\/api)?\/?$/, '/api/');
  }

  async put({ name, password, vhost, permissions }: BrokerUser): Promise<void> {
    // First, so that no working password is replaced where the rest can't succeed.
    if (!(await this.call('GET', ['vhosts', vhost]))) throw this.lacks(`vhost ${quoted(vhost)}`);
    const isDone =
      (await this.call('PUT', ['users', name], { password, tags: '' })) &&
      (await this.call('PUT', ['permissions', vhost, name], permissions));
    if (!isDone) throw this.lacks('way to manage users');
  }

  async remove(name: string): Promise<boolean> {
    // Any web server says 404, which must not pass for "already revoked".
    if (!(await this.call('GET', ['whoami']))) throw this.lacks('management API');
    return this.call('DELETE', ['users', name]);
  }

  /** False for a 404. */
  private async call(method: string, path: string[], body?: object): Promise<boolean> {
    const url = new URL(path.map(encodeURIComponent).join('/'), this.base);
    const status = await this.send(method, url, body).catch((error: unknown) => {
      throw new CliError('unavailable', `Can't reach the management API at ${url.host}: ${messageOf(error)}`);
    });
    if (status < 300 || status === 404) return status !== 404;
    if (status === 401 || status === 403) {
      const advice =
        'MUSTER_MANAGEMENT_URL needs the name and the password of a user with the tag "administrator".';
      throw new CliError('forbidden', `The management API at ${url.host} refused the user. ${advice}`);
    }
    throw new CliError(
      'failed',
      `The management API at ${url.host} answered ${status} to ${method} ${url.pathname}.`,
    );
  }

  private async send(method: string, url: URL, body: object | undefined): Promise<number> {
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      method,
      headers: { 'content-type': 'application/json' },
      ca: this.tlsCaFile === undefined ? undefined : readFileSync(this.tlsCaFile),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const [response] = (await once(request.end(JSON.stringify(body)), 'response')) as [http.IncomingMessage];
    response.destroy();
    return response.statusCode ?? 500;
  }

  private lacks(what: string): CliError {
    const advice = 'Check that MUSTER_MANAGEMENT_URL names the broker that this namespace lives on.';
    return new CliError('not-found', `Found no ${what} at ${this.base.host}. ${advice}`);
  }
}
