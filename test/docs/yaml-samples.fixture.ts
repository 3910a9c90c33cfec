import { execFileSync } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createTestFleet } from 'muster-bus/testing';
import { parseAllDocuments } from 'yaml';
import { DEFAULT_LIMITS } from '#contracts';
import { HOST_KINDS } from '#definitions';
import { readGatewayFiles } from '../../apps/agent-gateway/src/hosts/gateway-files.js';
import { freshFolder } from '../support/services.js';
import { type Sample, samplesOf } from './samples.fixture.js';

type Document = Record<string, any>;

/** Before any date that a page gives. */
const NOW = new Date('2026-01-01T00:00:00Z');

const PEM_KEYS = ['ca', 'cert', 'key'];

/** A key and its certificate in one text, which so serves as either. */
function selfSigned(): Buffer {
  const args = 'req -x509 -newkey ed25519 -nodes -subj /CN=sample -keyout -'.split(' ');
  return execFileSync('openssl', args, { stdio: 'pipe' });
}

function documentsIn(code: string): Document[] {
  return parseAllDocuments(code).map((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS();
  });
}

/** A page may show a part of a document. */
function whole(part: Document): Document {
  if (part.kind) return part;
  if (part.deprecated) {
    const output = { type: 'object', properties: { label: {} } };
    return { kind: 'Contract', name: 'sample', version: '1.0.0', output, ...part };
  }
  return { kind: 'Workflow', name: 'sample', ...(part.steps ? part : { steps: part }) };
}

const isHosted = ({ kind }: Document): boolean => (HOST_KINDS as readonly string[]).includes(kind);

/** Throws what the gateway or the coordinator would say against a YAML sample. */
export async function checkYaml({ page, code }: Pick<Sample, 'page' | 'code'>): Promise<void> {
  const documents = documentsIn(code).map(whole);
  if (documents.some(isHosted)) await readAsGateway(documents.filter(isHosted));
  const earlier = samplesOf(page)
    .filter(({ language }) => language === 'yaml')
    .flatMap((other) => documentsIn(other.code));
  await apply(
    documents.filter((document) => !isHosted(document)),
    earlier,
  );
}

/** What it names and doesn't define comes from the page's other samples, or else is made up. */
async function apply(documents: Document[], onPage: Document[]): Promise<void> {
  try {
    await (await createTestFleet({ yaml: JSON.stringify(documents), now: NOW })).stop();
  } catch (error) {
    const [, kind, name] = /Unknown (agent|workflow|contract) "([^"@]+)/.exec((error as Error).message) ?? [];
    const isIt = (one: Document) => one.kind?.toLowerCase() === kind && one.name === name;
    const madeUp = {
      agent: { kind: 'Agent', name },
      workflow: { kind: 'Workflow', name, steps: { only: { script: 1 } } },
    }[kind!];
    const missing = kind && !documents.some(isIt) && (onPage.find(isIt) ?? madeUp);
    if (!missing) throw error;
    await apply([...documents, missing], onPage);
  }
}

/** Reading starts nothing and calls nobody. Each variable is set, and each certificate is there. */
async function readAsGateway(documents: Document[]): Promise<void> {
  const folder = await freshFolder();
  const file = join(folder, 'gateway.json');
  await writeFile(file, JSON.stringify(documents));
  const pems = documents
    .flatMap(({ tls = {} }) => Object.entries<string>(tls))
    .filter(([key]) => PEM_KEYS.includes(key));
  if (pems.length > 0) {
    const pem = selfSigned();
    for (const path of pems.map(([, name]) => join(folder, name))) {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, pem);
    }
  }
  const names = [...JSON.stringify(documents).matchAll(/\b[A-Z][A-Z\d_]+\b/g)].map(([name]) => [
    name,
    'sample',
  ]);
  await readGatewayFiles([file], DEFAULT_LIMITS, { ...process.env, ...Object.fromEntries(names) });
}
