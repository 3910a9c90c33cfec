import type { ReviewView, RunView, TokenRequest } from 'muster-bus';
import type { Shell } from '../shell.js';

export const TELLER = {
  name: 'teller',
  roles: ['submitter'],
  workflows: ['transfer'],
  grants: ['customers:read', 'payments:write'],
} satisfies TokenRequest;

export const OFFICER = {
  name: 'officer',
  roles: ['reviewer'],
  grants: ['payments:large'],
} satisfies TokenRequest;

export const SUPERVISOR = { name: 'supervisor', roles: ['operator'] } satisfies TokenRequest;

export type Staff = Awaited<ReturnType<typeof hireStaff>>;

export async function hireStaff(shell: Shell) {
  return {
    teller: await createToken(shell, TELLER),
    officer: await createToken(shell, OFFICER),
    supervisor: await createToken(shell, SUPERVISOR),
  };
}

function createToken(shell: Shell, request: TokenRequest) {
  const { name, ...rights } = request;
  const options = Object.entries(rights).map(([option, values]) => `--${option} ${String(values)}`);
  shell.say(`$ ${name.toUpperCase()}=$(muster tokens create ${name} ${options.join(' ')})`);
  return shell.client.tokens.create(request);
}

export async function awaitReview(shell: Shell, { id }: Pick<RunView, 'id'>): Promise<ReviewView> {
  const { state } = await shell.client.run(id, { wait: '2m' });
  const [review] = (await shell.client.reviews({ run: id })).items;
  if (!review) throw new Error(`The run is ${state}, and waits for nobody.`);
  return review;
}

export async function approve(shell: Shell, run: Pick<RunView, 'id'>, reason: string): Promise<void> {
  const { id } = await awaitReview(shell, run);
  await shell.muster('reviews', 'show', id);
  await shell.muster('reviews', 'approve', id, '--reason', reason);
}
