import {
  DEFAULT_LIMITS,
  DEFAULT_NAMESPACE,
  DEFAULT_XAPI_BASE,
  formatDuration,
  KEY_IN_HEX,
  type Limits,
  NAME,
} from '#contracts';
import { formatSize } from '#definitions';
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

/** docs/settings.md says what each is for, and a spec holds it to this table. */
export const SETTINGS = {
  amqpUrls: {
    variable: 'MUSTER_AMQP_URL',
    form: amqpUrls,
    requiredBy: ['coordinator', 'gateway', 'watchdog'],
  },
  namespaceAmqpUrls: { variable: 'MUSTER_NAMESPACE_AMQP_URLS', form: namespaceUrls, ignoredBy: ['gateway'] },
  trustedBrokerUsers: { variable: 'MUSTER_TRUSTED_BROKER_USERS', form: trustedUsers },
  managementUrl: {
    variable: 'MUSTER_MANAGEMENT_URL',
    form: httpUrl,
    ignoredBy: ['coordinator', 'gateway', 'watchdog', 'dev'],
  },
  redisUrl: {
    variable: 'MUSTER_REDIS_URL',
    form: redisUrl,
    requiredBy: ['coordinator', 'watchdog'],
    ignoredBy: ['gateway'],
  },
  redisReplicas: { variable: 'MUSTER_REDIS_REPLICAS', form: wholeNumber(0, 16), default: '0' },
  archiveUrl: { variable: 'MUSTER_ARCHIVE_URL', form: postgresUrl, ignoredBy: ['gateway'] },
  embeddingsUrl: { variable: 'MUSTER_EMBEDDINGS_URL', form: httpUrl, ignoredBy: ['gateway'] },
  embeddingsModel: { variable: 'MUSTER_EMBEDDINGS_MODEL', form: label, default: 'text-embedding-3-small' },
  embeddingsKey: { variable: 'MUSTER_EMBEDDINGS_KEY', form: credential },
  tlsCaFile: { variable: 'MUSTER_TLS_CA_FILE', form: certificateFile },
  host: { variable: 'MUSTER_HOST', form: host, default: '127.0.0.1' },
  port: {
    variable: 'MUSTER_PORT',
    form: wholeNumber(0, 65_535),
    default: { coordinator: '7070', gateway: '7071', watchdog: '7072', dev: '7070' },
  },
  token: { variable: 'MUSTER_TOKEN', form: credential, requiredBy: ['coordinator'] },
  url: { variable: 'MUSTER_URL', form: httpUrl },
  publicUrl: { variable: 'MUSTER_PUBLIC_URL', form: httpUrl },
  blobStore: { variable: 'MUSTER_BLOB_STORE', form: blobPlace, default: 'muster-blobs' },
  namespace: { variable: 'MUSTER_NAMESPACE', form: namespace, default: DEFAULT_NAMESPACE },
  partitions: { variable: 'MUSTER_PARTITIONS', form: wholeNumber(1, 256), default: '4' },
  logLevel: { variable: 'MUSTER_LOG_LEVEL', form: oneOf(LOG_LEVELS), default: 'info' },
  shutdownGraceMs: { variable: 'MUSTER_SHUTDOWN_GRACE', form: duration, default: '30s' },
  instance: { variable: 'MUSTER_INSTANCE', form: label },
  build: { variable: 'MUSTER_BUILD', form: label },
  cacheBytes: { variable: 'MUSTER_CACHE_BYTES', form: size, default: '128MiB' },
  restoredAtMs: { variable: 'MUSTER_RESTORED_AT', form: time },
  encryptionKeys: { variable: 'MUSTER_ENCRYPTION_KEYS', form: encryptionKeys, ignoredBy: ['gateway'] },
  evidenceKey: {
    variable: 'MUSTER_EVIDENCE_KEY',
    form: secret(matching(KEY_IN_HEX, '64 lowercase hexadecimal digits, as from `openssl rand -hex 32`')),
  },
  corsOrigins: { variable: 'MUSTER_CORS_ORIGINS', form: pageOrigins },
  webhookSecret: { variable: 'MUSTER_WEBHOOK_SECRET', form: credential },
  webhookAllow: { variable: 'MUSTER_WEBHOOK_ALLOW', form: origins, default: '' },
  pushAllow: { variable: 'MUSTER_PUSH_ALLOW', form: origins, default: '' },
  otlpEndpoint: {
    variable: 'OTEL_EXPORTER_OTLP_ENDPOINT',
    form: httpUrl,
    ignoredBy: ['gateway', 'watchdog'],
  },
  otlpTracesEndpoint: {
    variable: 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT',
    form: httpUrl,
    ignoredBy: ['gateway', 'watchdog'],
  },
  otlpProtocol: {
    variable: 'OTEL_EXPORTER_OTLP_PROTOCOL',
    form: oneOf(['http/protobuf', 'http/json', 'grpc']),
    default: 'http/protobuf',
  },
  spanSample: { variable: 'MUSTER_SPAN_SAMPLE', form: share, default: '1' },
  xapiBase: { variable: 'MUSTER_XAPI_BASE', form: iriBase, default: DEFAULT_XAPI_BASE },
  xapiUrl: { variable: 'MUSTER_XAPI_URL', form: httpUrl },
  xapiAuth: { variable: 'MUSTER_XAPI_AUTH', form: authorization },
  oidcIssuer: { variable: 'MUSTER_OIDC_ISSUER', form: privateUrl },
  oidcAudience: { variable: 'MUSTER_OIDC_AUDIENCE', form: label },
  oidcJwksUrl: { variable: 'MUSTER_OIDC_JWKS_URL', form: privateUrl },
  oidcAlgorithms: { variable: 'MUSTER_OIDC_ALGORITHMS', form: algorithms, default: 'RS256,ES256' },
  oidcRolesClaim: { variable: 'MUSTER_OIDC_ROLES_CLAIM', form: claim, default: 'muster_roles' },
  oidcNamespacesClaim: {
    variable: 'MUSTER_OIDC_NAMESPACES_CLAIM',
    form: claim,
    default: 'muster_namespaces',
  },
  oidcGrantsClaim: { variable: 'MUSTER_OIDC_GRANTS_CLAIM', form: claim },
} as const satisfies Record<string, Setting>;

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
