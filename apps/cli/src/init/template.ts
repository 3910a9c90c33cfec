import type { Copy } from './vendor.js';

/** What `muster init` writes for one language. */
export interface Template {
  /** By path within the project. */
  files: Record<string, string>;
  /** The commands that get it going, in the order that they are typed. */
  steps: Step[];
  /** The one of `files` that names the dependencies, and what to do by hand where the user has one already. */
  manifest: { file: string; ifKept: string };
  copy: Copy;
}

export type Step = [command: string, purpose: string];

export interface Setting {
  /** Fit for a package's name. */
  name: string;
  /** Where this package is installed. */
  packageFolder: string;
}

export const RUN_STEP: Step = [
  `muster run digest --input '{"texts":["One. Two.","Three. Four."]}' --wait`,
  'in another terminal',
];

/** Has editors complete a definition file. */
export const schemaLine = (packageAt: string): string =>
  `# yaml-language-server: $schema=${packageAt}/schemas/definitions.json\n`;

export const WORKFLOW = `kind: Workflow
name: digest
description: Summarises each of some texts.
ttl: 10m
input:
  type: object
  required: [texts]
  properties: { texts: { type: array, items: { type: string } } }
steps:
  each:
    agent: summarise
    forEach: \${{ input.texts }}
    input: { text: '\${{ item }}' }
    retry: { attempts: 3, backoff: 1s }
output: \${{ steps.each.output }}
`;

export function stepLines(steps: Step[]): string[] {
  return steps.map(([command, purpose]) => `${command}  # ${purpose}`);
}

export const readme = (name: string, about: string, steps: Step[]): string =>
  [`# ${name}`, '', about, '', '```sh', ...stepLines(steps), '```', ''].join('\n');
