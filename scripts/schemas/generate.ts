import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_LIMITS, isObject, type Mistake, Refusal } from '#contracts';
import { parseDefinitions } from '#definitions';
import { readGatewayFiles } from '../../apps/agent-gateway/src/hosts/gateway-files.js';
import { asyncApi } from './asyncapi.js';
import { openApi } from './openapi.js';
import { type Compiler, Survey } from './survey.js';
import { inProject, loadProgram, type Schema } from './types.js';

function mistakesIn(outcome: unknown): Mistake[] {
  if (outcome instanceof Refusal) return outcome.details.errors ?? [];
  if (outcome instanceof Error) throw outcome;
  return [];
}

const compileDefinition: Compiler = (document) =>
  Promise.resolve(mistakesIn(parseDefinitions([{ text: JSON.stringify(document) }], DEFAULT_LIMITS)));

async function surveyGatewayFiles(): Promise<Schema> {
  const folder = mkdtempSync(join(tmpdir(), 'muster-schemas-'));
  const file = join(folder, 'gateway.json');
  const compile: Compiler = (document) => {
    // TLS is gRPC's default, and would load the system's certificates for each of hundreds of documents.
    const isGrpc = isObject(document) && document.kind === 'Grpc';
    writeFileSync(file, JSON.stringify(isGrpc ? { tls: false, ...document } : document));
    return readGatewayFiles([file], DEFAULT_LIMITS, {}).then(mistakesIn, mistakesIn);
  };
  return new Survey(compile)
    .ofFiles('A Muster gateway file')
    .finally(() => rmSync(folder, { recursive: true }));
}

/** What belongs in schemas/, by the name of its file. */
export async function generateSchemas(): Promise<Record<string, Schema>> {
  const { version } = JSON.parse(readFileSync(inProject('package.json'), 'utf8')) as { version: string };
  const program = loadProgram();
  return {
    'openapi.json': openApi(program, version),
    'asyncapi.json': asyncApi(program, version),
    'definitions.json': await new Survey(compileDefinition).ofFiles('Muster definitions'),
    'gateway.json': await surveyGatewayFiles(),
  };
}
