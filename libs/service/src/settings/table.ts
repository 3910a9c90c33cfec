import {
  DEFAULT_LIMITS,
  DEFAULT_NAMESPACE,
  DEFAULT_XAPI_BASE,
  formatDuration,
  KEY_IN_HEX,
  type Limits,
  NAME,
} from '#contracts';
import { formatSize } from '#definitions/plain';
import { namespaceUrls, trustedUsers } from './broker-forms.js';
import { authorization, iriBase, share } from './export-forms.js';
import {
  certificateFile,
  duration,
  encryptionKeys,
  type Form,
  matching,
  oneOf,
  positiveDuration,
  secret,
  size,
  time,
  wholeNumber,
} from './forms.js';
import { algorithms, claim, privateUrl } from './oidc-forms.js';
import { amqpUrls, httpUrl, origins, pageOrigins, postgresUrl, redisUrl } from './url-forms.js';

/** `dev` is all three in one process. It makes its own servers and token, so it requires nothing. */
export type ServiceName = 'coordinator' | 'gateway' | 'watchdog' | 'dev';

export interface Setting<T = unknown> {
  variable: string;
  form: Form<T>;
  /** As a user would write it. */
  default?: string | Record<ServiceName, string>;
  requiredBy?: readonly ServiceName[];
  ignoredBy?: readonly ServiceName[];
}

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const host = matching(
  /^[\w.-]+$|^[\da-f.]*:[\da-f.]*:[\da-f:.]*$/i,
  'a host name or an IP address, with no port',
);
const label = matching(/^\P{Cc}{1,128}$/u, 'one line of at most 128 characters');
const credential = secret(matching(/^[!-~]{1,1024}$/, 'at most 1024 ASCII characters, with no spaces'));
const blobPlace = matching(
  /^(?!\w+:\/\/).+$|^s3:\/\/[a-z\d][a-z\d.-]+(\/[\w./-]*)?(\?((endpoint=https?:|region=)[^&@\s]+(&|$))+)?$/,
  'a folder, or s3://BUCKET/PREFIX?endpoint=URL&region=NAME',
);
const namespace = matching(NAME, 'at most 63 lowercase letters, digits and hyphens');

// Each setting's comment is its row in docs/settings.md, which `npm run generate` writes.

const CONNECTIONS = {
  /** An `amqp://` or `amqps://` URL. For a cluster, several, separated by commas. */
  amqpUrls: {
    variable: 'MUSTER_AMQP_URL',
    form: amqpUrls,
    requiredBy: ['coordinator', 'gateway', 'watchdog'],
  },
  /**
   * `NAMESPACE=URL`, separated by commas: namespaces with [a vhost of their
   * own](broker-identity.md#a-vhost-for-a-namespace).
   */
  namespaceAmqpUrls: { variable: 'MUSTER_NAMESPACE_AMQP_URLS', form: namespaceUrls, ignoredBy: ['gateway'] },
  /**
   * Broker users that [may answer for any agent](broker-identity.md#who-is-heard), besides the coordinator's
   * own.
   */
  trustedBrokerUsers: { variable: 'MUSTER_TRUSTED_BROKER_USERS', form: trustedUsers },
  /** RabbitMQ's management API, for `muster agents credentials`. No service reads it. */
  managementUrl: {
    variable: 'MUSTER_MANAGEMENT_URL',
    form: httpUrl,
    ignoredBy: ['coordinator', 'gateway', 'watchdog', 'dev'],
  },
  /** One server, a Sentinel group or a cluster. A gateway never reads it. */
  redisUrl: {
    variable: 'MUSTER_REDIS_URL',
    form: redisUrl,
    requiredBy: ['coordinator', 'watchdog'],
    ignoredBy: ['gateway'],
  },
  /** Replicas that must have a commit before Muster acts on it. Up to 16. */
  redisReplicas: { variable: 'MUSTER_REDIS_REPLICAS', form: wholeNumber(0, 16), default: '0' },
  /** The PostgreSQL database of [the archive](archive.md). */
  archiveUrl: { variable: 'MUSTER_ARCHIVE_URL', form: postgresUrl, ignoredBy: ['gateway'] },
  /** An OpenAI-compatible endpoint, up to `/embeddings`, for [search by vector](search.md#by-vector). */
  embeddingsUrl: { variable: 'MUSTER_EMBEDDINGS_URL', form: httpUrl, ignoredBy: ['gateway'] },
  /** The model that the embeddings endpoint is asked for. */
  embeddingsModel: { variable: 'MUSTER_EMBEDDINGS_MODEL', form: label, default: 'text-embedding-3-small' },
  /** The embeddings endpoint's bearer token. */
  embeddingsKey: { variable: 'MUSTER_EMBEDDINGS_KEY', form: credential },
  /** A PEM file of the authorities to trust for RabbitMQ and Redis, in place of Node's own. */
  tlsCaFile: { variable: 'MUSTER_TLS_CA_FILE', form: certificateFile },
  /** The coordinator's address, for its clients. */
  url: { variable: 'MUSTER_URL', form: httpUrl },
  /** The coordinators' address, as outside clients reach it. By default, where each listens. */
  publicUrl: { variable: 'MUSTER_PUBLIC_URL', form: httpUrl },
  /** Their address for agents, which move [blobs](blobs.md#other-agents) through it. By default, the public one. */
  internalUrl: { variable: 'MUSTER_INTERNAL_URL', form: httpUrl },
  /** A folder or an S3 bucket for [blobs](blobs.md#where-blobs-are-kept). */
  blobStore: { variable: 'MUSTER_BLOB_STORE', form: blobPlace, default: 'muster-blobs' },
  /** The token of the bootstrap [admin](authority.md). For a client, any token. */
  token: { variable: 'MUSTER_TOKEN', form: credential, requiredBy: ['coordinator'] },
} as const satisfies Record<string, Setting>;

const SERVICES = {
  /** The address to listen on. In a container, `0.0.0.0`. */
  host: { variable: 'MUSTER_HOST', form: host, default: '127.0.0.1' },
  /** For the coordinator, a gateway and the watchdog. `0` picks a free one. */
  port: {
    variable: 'MUSTER_PORT',
    form: wholeNumber(0, 65_535),
    default: { coordinator: '7070', gateway: '7071', watchdog: '7072', dev: '7070' },
  },
  /** The namespace whose agents a gateway serves. */
  namespace: { variable: 'MUSTER_NAMESPACE', form: namespace, default: DEFAULT_NAMESPACE },
  /** Queues that carry replies and commands, up to 256. The same throughout a fleet. */
  partitions: { variable: 'MUSTER_PARTITIONS', form: wholeNumber(1, 256), default: '4' },
  /** `debug`, `info`, `warn`, `error` or `silent`. Logs are JSON lines on stderr. */
  logLevel: { variable: 'MUSTER_LOG_LEVEL', form: oneOf(LOG_LEVELS), default: 'info' },
  /** Time to drain after SIGTERM or SIGINT. 5 s past it, or on a second signal, the service exits with 1. */
  shutdownGraceMs: { variable: 'MUSTER_SHUTDOWN_GRACE', form: duration, default: '30s' },
  /** This process's name in traces. Unset, it is the host's name with a random suffix. */
  instance: { variable: 'MUSTER_INSTANCE', form: label },
  /** The version of a gateway's agents, recorded with each task that they take. */
  build: { variable: 'MUSTER_BUILD', form: label },
  /** A coordinator's cache of runs. */
  cacheBytes: { variable: 'MUSTER_CACHE_BYTES', form: size, default: '128MiB' },
  /** Up to 8 [master keys](personal-data.md#keys), with commas between. The first wraps new data keys. */
  encryptionKeys: { variable: 'MUSTER_ENCRYPTION_KEYS', form: encryptionKeys, ignoredBy: ['gateway'] },
  /** The private key that seals [evidence](freeze.md#the-seal). Without it, each namespace makes its own. */
  evidenceKey: {
    variable: 'MUSTER_EVIDENCE_KEY',
    form: secret(matching(KEY_IN_HEX, '64 lowercase hexadecimal digits, as from `openssl rand -hex 32`')),
  },
  /** For coordinators: when Redis was last [restored](operations.md#restore) from a backup. */
  restoredAtMs: { variable: 'MUSTER_RESTORED_AT', form: time },
  /** The origins of [web pages](web-pages.md) that may follow a run, with commas between. */
  corsOrigins: { variable: 'MUSTER_CORS_ORIGINS', form: pageOrigins },
  /** The key that signs webhooks. */
  webhookSecret: { variable: 'MUSTER_WEBHOOK_SECRET', form: credential },
  /** Where webhooks may go: an [allow-list](webhooks.md#allow-lists). */
  webhookAllow: { variable: 'MUSTER_WEBHOOK_ALLOW', form: origins, default: '' },
  /** Where A2A push notifications may go: an [allow-list](webhooks.md#allow-lists). Empty turns them off. */
  pushAllow: { variable: 'MUSTER_PUSH_ALLOW', form: origins, default: '' },
} as const satisfies Record<string, Setting>;

const EXPORTS = {
  /** A collector's URL. [Spans](opentelemetry.md) go to its `/v1/traces`. */
  otlpEndpoint: {
    variable: 'OTEL_EXPORTER_OTLP_ENDPOINT',
    form: httpUrl,
    ignoredBy: ['gateway', 'watchdog'],
  },
  /** The whole URL for spans, in place of the collector's. */
  otlpTracesEndpoint: {
    variable: 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT',
    form: httpUrl,
    ignoredBy: ['gateway', 'watchdog'],
  },
  /** `http/protobuf` or `http/json`. With `grpc`, Muster warns and exports nothing. */
  otlpProtocol: {
    variable: 'OTEL_EXPORTER_OTLP_PROTOCOL',
    form: oneOf(['http/protobuf', 'http/json', 'grpc']),
    default: 'http/protobuf',
  },
  /** The share of traces whose spans are exported, from 0 to 1. */
  spanSample: { variable: 'MUSTER_SPAN_SAMPLE', form: share, default: '1' },
  /** The base of every IRI in [xAPI statements](xapi.md). */
  xapiBase: { variable: 'MUSTER_XAPI_BASE', form: iriBase, default: DEFAULT_XAPI_BASE },
  /** A record store, to which each closed run is pushed. */
  xapiUrl: { variable: 'MUSTER_XAPI_URL', form: httpUrl },
  /** For the record store and for `muster export --push`: `KEY:SECRET`, or `Bearer TOKEN`. */
  xapiAuth: { variable: 'MUSTER_XAPI_AUTH', form: authorization },
} as const satisfies Record<string, Setting>;

const OIDC = {
  /** Turns OIDC on. A JWT's `iss` must match it exactly. `https://`, or `http://` on loopback. */
  oidcIssuer: { variable: 'MUSTER_OIDC_ISSUER', form: privateUrl },
  /** What a JWT's `aud` must hold. Needed with an issuer. */
  oidcAudience: { variable: 'MUSTER_OIDC_AUDIENCE', form: label },
  /** The issuer's keys. Unset, they are found by discovery. */
  oidcJwksUrl: { variable: 'MUSTER_OIDC_JWKS_URL', form: privateUrl },
  /** The signatures to accept: any of the RS, PS and ES families, `EdDSA` and `Ed25519`. */
  oidcAlgorithms: { variable: 'MUSTER_OIDC_ALGORITHMS', form: algorithms, default: 'RS256,ES256' },
  /** The claim that holds the roles. */
  oidcRolesClaim: { variable: 'MUSTER_OIDC_ROLES_CLAIM', form: claim, default: 'muster_roles' },
  /** The claim that holds the namespaces. */
  oidcNamespacesClaim: {
    variable: 'MUSTER_OIDC_NAMESPACES_CLAIM',
    form: claim,
    default: 'muster_namespaces',
  },
  /** The claim that holds the grants. Unset, JWTs restrict none. */
  oidcGrantsClaim: { variable: 'MUSTER_OIDC_GRANTS_CLAIM', form: claim },
} as const satisfies Record<string, Setting>;

export const SETTINGS = { ...CONNECTIONS, ...SERVICES, ...EXPORTS, ...OIDC };

/** Limits whose range is not simply "above 0". */
const LIMIT_FORMS: Partial<Record<string, Form<number>>> = {
  maxMemoryPercent: wholeNumber(1, 100),
  retriesPerMinute: wholeNumber(0),
  backoffMs: duration,
  maxBackoffMs: duration,
} satisfies Partial<Record<keyof Limits, Form<number>>>;

/** A limit's name gives its variable, and its unit gives its form. */
function limitSetting(name: string, value: number): Setting<number> {
  const variable = `MUSTER_${name.replace(/Ms$/, '').replace(/[A-Z]/g, '_$&').toUpperCase()}`;
  const [form, text] = name.endsWith('Ms')
    ? [positiveDuration, formatDuration(value)]
    : name.endsWith('Bytes')
      ? [size, formatSize(value)]
      : [wholeNumber(1), String(value)];
  return { variable, form: LIMIT_FORMS[name] ?? form, default: text };
}

export const LIMIT_SETTINGS: Record<string, Setting<number>> = Object.fromEntries(
  Object.entries(DEFAULT_LIMITS).map(([name, value]) => [name, limitSetting(name, value)]),
);

export const ALL_SETTINGS: Setting[] = [...Object.values(SETTINGS), ...Object.values(LIMIT_SETTINGS)];
