import { type Manifest, ofKind } from './helm.fixture.js';

/** A pod's labels, or `undefined` for an address outside the cluster. */
export type Party = Record<string, string> | undefined;

export const selects = ({ matchLabels = {} }: Manifest, labels: Party): boolean =>
  labels !== undefined && Object.entries(matchLabels).every(([name, value]) => labels[name] === value);

/** Kubernetes' rules for TCP, for pods of one namespace and peers that are selectors. An empty list matches all. */
export function mayCall(objects: Manifest[], caller: Party, called: Party, port: number): boolean {
  const anyOf = (list: Manifest[] | undefined, matches: (one: Manifest) => boolean) =>
    !list?.length || list.some(matches);

  function allows(own: Party, type: 'Ingress' | 'Egress', other: Party): boolean {
    const policies = ofKind(objects, 'NetworkPolicy')
      .map(({ spec }) => spec)
      .filter(({ podSelector, policyTypes }) => policyTypes.includes(type) && selects(podSelector, own));
    return anyOf(policies, (policy) =>
      (policy[type.toLowerCase()] ?? []).some(
        ({ ports, from, to }: Manifest) =>
          anyOf(ports, (one) => one.port === port && (one.protocol ?? 'TCP') === 'TCP') &&
          anyOf(from ?? to, ({ podSelector = {} }) => selects(podSelector, other)),
      ),
    );
  }
  return allows(caller, 'Egress', called) && allows(called, 'Ingress', caller);
}
