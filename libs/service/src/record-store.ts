import { messageOf, type XapiStatement } from '#contracts';

const MAX_BATCH = { statements: 100, characters: 512 * 1024 };
const TIMEOUT_MS = 30_000;
const CONFLICT = 409;

export interface Pushed {
  /** Those that the store took, whether or not they were new to it. */
  accepted: number;
  /** Those whose ids it refused as known. */
  known: number;
}

export class RecordStoreError extends Error {
  override readonly name = 'RecordStoreError';

  /** @param code The HTTP status, if there was an answer. */
  constructor(
    message: string,
    readonly code?: number,
  ) {
    super(message);
  }
}

/** An xAPI learning record store. A statement's id is stable, so a push is safe to repeat. */
export class RecordStore {
  private readonly url: URL;
  private readonly headers: Record<string, string>;

  /** @param auth `KEY:SECRET`, or a whole Authorization header such as `Bearer TOKEN`. */
  constructor(endpoint: string, auth?: string) {
    this.url = new URL(endpoint);
    const { username, password, pathname } = this.url;
    const credentials = auth ?? (username ? decodeURIComponent(`${username}:${password}`) : undefined);
    Object.assign(this.url, { username: '', password: '' });
    this.url.pathname = pathname.replace(/(\/statements)?\/?$/, '/statements');
    this.headers = { 'Content-Type': 'application/json', 'X-Experience-API-Version': '1.0.3' };
    if (credentials === undefined) return;
    const isHeader = /^\w+ /.test(credentials);
    this.headers.Authorization = isHeader
      ? credentials
      : `Basic ${Buffer.from(credentials).toString('base64')}`;
  }

  /** Throws a `RecordStoreError`. */
  async push(statements: XapiStatement[]): Promise<Pushed> {
    let known = 0;
    for (const batch of batchesOf(statements)) known += await this.store(batch);
    return { accepted: statements.length - known, known };
  }

  /** A store refuses a whole batch for one id that it has, so the halves are then tried. Answers how many it had. */
  private async store(batch: string[]): Promise<number> {
    if (await this.post(batch)) return 0;
    if (batch.length === 1) return 1;
    const half = Math.ceil(batch.length / 2);
    return (await this.store(batch.slice(0, half))) + (await this.store(batch.slice(half)));
  }

  /** False for a conflict. A redirect is not followed, as it would take the statements elsewhere. */
  private async post(batch: string[]): Promise<boolean> {
    const where = `The record store at ${this.url.origin}${this.url.pathname}`;
    const response = await fetch(this.url, {
      method: 'POST',
      headers: this.headers,
      body: `[${batch.join(',')}]`,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: unknown) => {
      throw new RecordStoreError(`${where} can't be reached: ${messageOf((error as Error).cause ?? error)}.`);
    });
    await response.body?.cancel();
    if (response.ok || response.status === CONFLICT) return response.ok;
    const hint = response.status === 401 || response.status === 403 ? ' Check MUSTER_XAPI_AUTH.' : '';
    throw new RecordStoreError(
      `${where} answered with the status ${response.status}.${hint}`,
      response.status,
    );
  }
}

function* batchesOf(statements: XapiStatement[]): Generator<string[]> {
  let batch: string[] = [];
  let characters = 0;
  for (const statement of statements) {
    const text = JSON.stringify(statement);
    const isFull = batch.length === MAX_BATCH.statements || characters + text.length > MAX_BATCH.characters;
    if (isFull && batch.length > 0) {
      yield batch;
      [batch, characters] = [[], 0];
    }
    batch.push(text);
    characters += text.length;
  }
  if (batch.length > 0) yield batch;
}
