import { readdirSync, readFileSync } from 'node:fs';

/** Each search stops what it finds, so only what was forked meanwhile is left for the next. */
const MAX_SEARCHES = 10;

export const killGroup = (leader: number): void => send(-leader, 'SIGKILL');

/**
 * Kills programs that each lead a session. On Linux that takes in all of the session and all descendants of its
 * members, even in sessions of their own. Elsewhere it is the process group.
 */
export function killTrees(leaders: number[]): void {
  if (leaders.length === 0) return;
  const stopped = new Set<number>();
  for (let search = 0; process.platform === 'linux' && search < MAX_SEARCHES; search++) {
    const found = findTrees(leaders).filter((pid) => !stopped.has(pid));
    if (found.length === 0) break;
    // Killing a parent at once would cut the way to a child that it has only just forked.
    for (const pid of found) {
      send(pid, 'SIGSTOP');
      stopped.add(pid);
    }
  }
  for (const pid of stopped) send(pid, 'SIGKILL');
  for (const leader of leaders) killGroup(leader);
}

function findTrees(leaders: number[]): number[] {
  const followers = new Map<number, number[]>();
  for (const name of orElse(() => readdirSync('/proc'), []).filter((one) => /^\d+$/.test(one))) {
    const stat = orElse(() => readFileSync(`/proc/${name}/stat`, 'latin1'), '');
    // The fields follow the program's name, which may itself hold spaces and brackets.
    const [, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    for (const elder of [Number(parent), Number(session)]) {
      const known = followers.get(elder) ?? [];
      known.push(Number(name));
      followers.set(elder, known);
    }
  }
  const found = new Set(leaders.flatMap((leader) => followers.get(leader) ?? []));
  for (const pid of found) for (const follower of followers.get(pid) ?? []) found.add(follower);
  return [...found];
}

const send = (target: number, signal: NodeJS.Signals): void =>
  void orElse(() => process.kill(target, signal), false);

/** A process can end at any moment, or have become another user's. */
function orElse<Value>(attempt: () => Value, fallback: Value): Value {
  try {
    return attempt();
  } catch {
    return fallback;
  }
}
