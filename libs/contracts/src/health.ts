/** Whether a dependency can be used now, and if not, why. */
export type Health = { ok: true } | { ok: false; reason: string };

/** What `/readyz` answers. The checks go by the name of the dependency, such as `redis`. */
export interface Readiness {
  ok: boolean;
  checks: Record<string, Health>;
}
