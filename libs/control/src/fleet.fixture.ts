import { FakeClock, seededRandom, sleep } from '#clock';
import { type Limits, silentLogger } from '#contracts';
import { MemoryFleet } from '#local';

/** A whole fleet on the twins, with time in the test's hands. */
export async function fakeFleet(
  definitions: string,
  limits: Partial<Limits> = {},
  encryptionKeys?: Buffer[],
) {
  const clock = new FakeClock();
  const errors: string[] = [];
  const logger = { ...silentLogger, error: (_fields: object, message: string) => void errors.push(message) };
  const fleet = new MemoryFleet({ clock, random: seededRandom(1), limits, logger, encryptionKeys });
  await clock.until(fleet.start());
  const operations = fleet.coordinator.in('default');
  const done = <T>(work: Promise<T>) => clock.until(work);
  const apply = (text: string) => done(operations.definitions.apply([{ text }]));
  await apply(definitions);
  await clock.advance(500);

  const calls: { agent: string; input: any; atMs: number }[] = [];
  const start = async (request: object) => (await done(operations.runs.start(request))).run.id;
  return {
    ...operations,
    memory: fleet,
    clock,
    errors,
    calls,
    done,
    apply,
    start,
    nap: (ms: number) => sleep(clock, ms),
    startAll: (count: number, request: (index: number) => object) =>
      done(
        Promise.all(
          Array.from(
            { length: count },
            async (_, index) => (await operations.runs.start(request(index))).run.id,
          ),
        ),
      ),
    finish: (id: string) => done(operations.runs.wait(id, 3_000_000)),
    get: (id: string) => done(operations.runs.get(id)),
    callsTo: (agent: string) => calls.filter((call) => call.agent === agent),
    /** Hosts handlers by their agents' names, and notes each call. */
    async serve(handlers: Record<string, (input: any, task: any) => unknown>, concurrency = 10) {
      const agents = Object.entries(handlers).map(([name, handler]) => ({
        name,
        concurrency,
        run(input: unknown, task: unknown) {
          calls.push({ agent: name, input, atMs: clock.now() });
          return handler(input, task);
        },
      }));
      const worker = fleet.serve(agents);
      await clock.advance(10);
      return worker;
    },
  };
}

export const agents = (...names: string[]) =>
  names.map((name) => `kind: Agent\nname: ${name}\n---\n`).join('');
export const echo = (input: unknown) => input;
export const broken = () => {
  throw new Error('It broke.');
};
