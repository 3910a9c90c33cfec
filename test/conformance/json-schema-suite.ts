import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_LIMITS, DEFAULT_NAMESPACE, type Json, Refusal } from '#contracts';
import {
  checkDefinitions,
  EMPTY_CATALOG,
  misfitOf,
  parseDefinitions,
  resolveContract,
  withDefinitions,
} from '#definitions';

interface Group {
  description: string;
  schema: Json;
  tests: { description: string; data: Json; valid: boolean }[];
}

export interface Findings {
  right: number;
  /** Each case whose verdict differs from the suite's. */
  wrong: string[];
  /** Each schema that could not be applied, with the number of its cases. */
  refused: { group: string; cases: number; reason: string }[];
}

/** The schema as a task would meet it: applied in a contract, stored, and looked up. */
function applied(schema: Json): { input: Json } | Refusal {
  const text = JSON.stringify({ kind: 'Contract', name: 'case', version: '1.0.0', input: schema });
  const parsed = parseDefinitions([{ text }], DEFAULT_LIMITS);
  if (parsed instanceof Refusal) return parsed;
  const definitions = checkDefinitions(parsed, EMPTY_CATALOG, DEFAULT_NAMESPACE);
  if (definitions instanceof Refusal) return definitions;
  const stored = JSON.parse(JSON.stringify(definitions)) as typeof definitions;
  return { input: resolveContract(withDefinitions(EMPTY_CATALOG, stored), 'case@1')?.input ?? null };
}

/** Runs each file in a folder of the JSON Schema Test Suite. */
export function runJsonSchemaSuite(folder: string): Findings {
  const findings: Findings = { right: 0, wrong: [], refused: [] };
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
    const groups = JSON.parse(readFileSync(join(folder, file), 'utf8')) as Group[];
    for (const { description, schema, tests } of groups) {
      const group = `${file}: ${description}`;
      const contract = applied(schema);
      if (contract instanceof Refusal) {
        const reason = contract.details.errors?.[0]?.message ?? contract.message;
        findings.refused.push({ group, cases: tests.length, reason });
        continue;
      }
      for (const test of tests) {
        const misfit = misfitOf(contract.input, test.data, 'input');
        if (test.valid === (misfit === undefined)) findings.right++;
        else findings.wrong.push(`${group}: ${test.description}: ${misfit?.message ?? 'it was accepted.'}`);
      }
    }
  }
  return findings;
}
