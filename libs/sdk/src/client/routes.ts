import { withQuery } from './paths.js';
import type { Call, Transport } from './transport.js';

export interface SendOptions {
  /** A repeat with this key gives the first answer, and does nothing more. At most 255 characters. */
  idempotencyKey?: string;
}

/** A group of the API's routes. */
export abstract class Routes {
  constructor(protected readonly transport: Transport) {}

  protected get<Body>(path: string, query: object = {}): Promise<Body> {
    return this.transport.json({ method: 'GET', path: withQuery(path, query) });
  }

  protected getText(path: string, query: object = {}): Promise<string> {
    return this.transport.text({ method: 'GET', path: withQuery(path, query) });
  }

  /** One with an idempotency key is repeatable. */
  protected post<Body>(
    path: string,
    body: unknown = {},
    { idempotencyKey }: SendOptions = {},
  ): Promise<Body> {
    return this.transport.json({
      method: 'POST',
      path,
      body: JSON.stringify(body),
      isRepeatable: idempotencyKey !== undefined,
      headers: { 'Idempotency-Key': idempotencyKey },
    });
  }

  /** For a call that is safe to repeat by its nature. */
  protected postRepeatable<Body>(path: string, body: unknown, headers?: Call['headers']): Promise<Body> {
    return this.transport.json({
      method: 'POST',
      path,
      body: JSON.stringify(body),
      headers,
      isRepeatable: true,
    });
  }

  protected delete<Body>(path: string): Promise<Body> {
    return this.transport.json({ method: 'DELETE', path });
  }
}
