import type { Identity, ReviewView } from '#contracts';
import { hasRole, ROLES } from '#contracts/authority';
import type { Verdict } from './wording.js';

/** The verdicts to offer this person, and why there are not more. The coordinator has the last word. */
export function rightsIn(
  { assignees, approvals }: ReviewView,
  identity: Identity,
): { verdicts: Verdict[]; why?: string } {
  if (!hasRole(identity, 'reviewer')) return { verdicts: [], why: 'Deciding needs the role reviewer.' };
  const names = [
    identity.name,
    ...ROLES.filter((role) => hasRole(identity, role)).map((role) => `role:${role}`),
  ];
  if (assignees && !assignees.some((one) => names.includes(one))) {
    return hasRole(identity, 'admin')
      ? { verdicts: ['reject'], why: 'It is assigned to others. As an admin, you can only reject it.' }
      : { verdicts: [], why: 'It is assigned to others.' };
  }
  return approvals.some(({ by }) => by === identity.name)
    ? {
        verdicts: ['correct', 'reject'],
        why: "You have approved this. The next approval must be another person's.",
      }
    : { verdicts: ['approve', 'correct', 'reject'] };
}

/** A correction is the first approval of a new value, and one rejection ends a review. */
export function approvalsLeftAfter({ quorum, approvals }: ReviewView, verdict: Verdict): number {
  if (verdict === 'reject') return 0;
  return quorum - 1 - (verdict === 'correct' ? 0 : approvals.length);
}
