import type { Space } from '../commit/space.js';
import { BoardAccess } from './board-access.js';
import { Mail } from './mail.js';
import { Threads } from './threads.js';
import { Topics } from './topics.js';

export interface Boards {
  mail: Mail;
  topics: Topics;
  threads: Threads;
}

export function boardsOf({ loop, commons }: Space): Boards {
  const { limits, random } = commons.surroundings;
  const access = new BoardAccess(loop, limits);
  return { mail: new Mail(access, random), topics: new Topics(access, random), threads: new Threads(access) };
}
