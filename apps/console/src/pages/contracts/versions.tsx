import type { ContractView } from '#contracts';
import { isOlderVersion } from '#contracts/world-model';
import { Badge } from '../../ui/index.js';

export type Deprecation = NonNullable<ContractView['deprecated']>[number];

/** The newest first. */
export type Versions = [ContractView, ...ContractView[]];

export function byContract(all: ContractView[]): Map<string, Versions> {
  const contracts = new Map<string, Versions>();
  for (const one of all.toSorted((a, b) => (isOlderVersion(a.version, b.version) ? 1 : -1))) {
    if (!contracts.get(one.contract)?.push(one)) contracts.set(one.contract, [one]);
  }
  return contracts;
}

export const hasSet = ({ sunset }: Deprecation): boolean => Date.parse(sunset) <= Date.now();

export const Sunset = ({ of }: { of: Deprecation }) => (
  <Badge tone={hasSet(of) ? 'bad' : 'warn'}>
    {hasSet(of) ? 'past its sunset of' : 'deprecated, sunset'} {of.sunset}
  </Badge>
);

export function Deprecated({ version: { deprecated = [] } }: { version: ContractView }) {
  const whole = deprecated.find(({ field }) => field === undefined);
  if (whole) return <Sunset of={whole} />;
  return deprecated.length > 0 && <Badge tone="warn">deprecated fields</Badge>;
}

export const Marks = ({ version: { financial, sensitive = [] } }: { version: ContractView }) => (
  <>
    {financial && <Badge tone="busy">moves money</Badge>}
    {sensitive.length > 0 && <Badge tone="frozen">sensitive</Badge>}
  </>
);
