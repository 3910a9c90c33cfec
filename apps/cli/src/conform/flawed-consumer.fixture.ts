import { randomUUID } from 'node:crypto';
import { type Clock, sleep } from '#clock';
import { sha256, type Verdict } from '#contracts';
import type { ExaminationOptions } from './examination.js';
import { repliesIn } from './stand-in.js';

const REPEAT_MS = 500;

/** To a consumer whose work takes `input` milliseconds, and which is right but for the one flaw that is named. */
export const lineToConsumer =
  (flaw: string, clock: Clock): ExaminationOptions['connect'] =>
  async (_name, hear) => {
    const has = (name: string): boolean => name === flaw;
    let isClosed = false;

    async function serve(body: Buffer, header: string): Promise<void> {
      const { id, token, input } = JSON.parse(String(body));
      const verdicts: Verdict[] = [];
      const isOwn = (heard: Verdict, { nonce }: any): boolean =>
        heard.nonce === nonce ||
        has('takes any go') ||
        (has('changes its nonce') && heard.nonce!.length === 36);
      const verdictOn = (reply: any) =>
        verdicts.findLast((one) => one.type === reply.type && isOwn(one, reply))?.verdict;

      function send(fields: object): Promise<void> {
        if (isClosed) return new Promise(() => undefined);
        const text = JSON.stringify({ id, token: has('sends no real token') ? 'secret' : token, ...fields });
        const answer = has('asks for no verdicts') ? undefined : (verdict: Verdict) => verdicts.push(verdict);
        for (const reply of repliesIn(Buffer.from(has('sends no JSON') ? 'OK' : text)))
          clock.after(1, () =>
            hear({ reply, answer, user: 'guest', isPersistent: !has('sends transient replies') }),
          );
        return sleep(clock, REPEAT_MS);
      }

      async function ask(reply: any) {
        await send(reply);
        while (!verdictOn(reply) || has(`never stops sending its ${reply.type}`)) {
          if (has(`sends its ${reply.type} once`)) return undefined;
          await send(has('changes its nonce') && reply.nonce ? { ...reply, nonce: randomUUID() } : reply);
        }
        return verdictOn(reply);
      }

      const hashed = has('hashes its own JSON') ? JSON.stringify(JSON.parse(String(body))) : body;
      const hash = has('copies the hash') ? header : sha256(hashed);
      const ack = { type: 'ack', hash, nonce: has('takes the id as its nonce') ? id : randomUUID() };
      const verdict = has('does not ack') ? 'go' : await ask(ack);
      if (verdict !== 'go' && !has('starts on stop')) return;
      for (const endMs = clock.now() + input; clock.now() < endMs;) {
        await (has('sends no heartbeats') ? sleep(clock, REPEAT_MS) : send({ type: 'heartbeat' }));
        if (verdictOn({ type: 'heartbeat' }) === 'stop' && !has('works on after a cancel')) return;
      }
      if (has('sends no outcome')) return;
      await ask({ type: 'result', usage: has('sends an invalid result') ? { costUsd: '1' } : undefined });
      if (has('sends two outcomes')) await ask({ type: 'failure' });
    }

    return {
      lost: new Promise(() => undefined),
      send: (body, hash) => void serve(body, hash),
      close: async () => void (isClosed = true),
    };
  };
