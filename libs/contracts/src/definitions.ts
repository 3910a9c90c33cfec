import type { Mistake } from './errors.js';
import type { Json } from './json.js';

export interface DefinitionSummary {
  kind: string;
  name: string;
  description?: string;
}

export interface Applied {
  kind: string;
  name: string;
  change: 'created' | 'updated' | 'unchanged';
}

/** The answer to applying definitions. A warning is placed like a mistake. */
export interface ApplyResult {
  items: Applied[];
  warnings: Mistake[];
}

/** One version of a contract, and who relies on it. */
export interface ContractView {
  /** Such as `ticket.triage@1.0.0`. */
  name: string;
  contract: string;
  version: string;
  description?: string;
  financial?: true;
  input?: Json;
  output?: Json;
  declaration?: { required?: boolean; minConfidence?: number };
  sensitive?: string[];
  /** One with no `field` is for the whole version. */
  deprecated?: { field?: string; sunset: string; note?: string }[];
  servedBy: string[];
  usedBy: { workflow: string; step: string }[];
}

/** A workflow or an agent, as something to start. */
export interface Skill {
  id: string;
  target: { workflow: string; agent?: undefined } | { agent: string; workflow?: undefined };
  description: string | undefined;
  /** A JSON Schema. */
  input: Json | undefined;
}
