import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ChannelCredentials, type ClientOptions } from '@grpc/grpc-js';
import { messageOf } from '#contracts';
import { type Field, type Keys, map, read } from '#definitions';
import type { Site } from '../host.js';

const HOST_AND_PORT = /^(?:[\w.-]{1,253}|\[[\da-f:.]+\]):(\d{1,5})$/i;
const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\]):/i;
const MAX_PORT = 65_535;

interface Security {
  credentials: ChannelCredentials;
  options?: ClientOptions;
}

/** Reads `address` and `tls`. Beyond loopback, plaintext must be asked for. */
export function readEndpoint(keys: Keys, { folder, variables }: Site): Security & { address: string } {
  const address = keys.required('address', (field) => {
    const text = variables.text(field);
    const port = Number(HOST_AND_PORT.exec(text)?.[1]);
    if (text && !(port >= 1 && port <= MAX_PORT)) {
      field.report('Expected a host and a port, such as agents.internal:50051, with no scheme.');
    }
    return text;
  });
  const security = keys.optional('tls', (field) =>
    field.isMap ? map((tls) => ownTls(tls, folder))(field) : byDefault(read.flag(field)),
  );
  return { address, ...(security ?? byDefault(!LOOPBACK.test(address))) };
}

const byDefault = (isSecure: boolean): Security => ({
  credentials: isSecure ? ChannelCredentials.createSsl() : ChannelCredentials.createInsecure(),
});

function ownTls(keys: Keys, folder: string): Security {
  const file = (field: Field) => readPem(field, folder);
  const ca = keys.optional('ca', file);
  const hasIdentity = keys.field.find('cert') ?? keys.field.find('key');
  const [cert, key] = ['cert', 'key'].map((name) => keys[hasIdentity ? 'required' : 'optional'](name, file));
  const serverName = keys.optional('serverName', read.matching(/^[\w.-]{1,253}$/, "a host's name"));
  const options = serverName ? { 'grpc.ssl_target_name_override': serverName } : {};
  try {
    // TLS would pass over a CA that it can't read, and then trust nobody.
    if (ca) new X509Certificate(ca);
    // Where only one could be read, that has been reported.
    const identity = cert && key ? ([key, cert] as const) : ([] as const);
    return { credentials: ChannelCredentials.createSsl(ca, ...identity), options };
  } catch (error) {
    keys.field.report(`These must be PEM files, with a key that fits the certificate: ${messageOf(error)}.`);
    return byDefault(true);
  }
}

function readPem(field: Field, folder: string): Buffer | undefined {
  const path = read.matching(/^.+$/, "a file's path")(field);
  try {
    return path ? readFileSync(resolve(folder, path)) : undefined;
  } catch (error) {
    field.report(`Can't read this file: ${messageOf(error)}.`);
    return undefined;
  }
}
