import { type Running, SLOW_MS, stopAll, User } from '../cli/cli.fixture.js';
import { eventually } from '../support/eventually.js';
import { freshRedis, freshVhost } from '../support/services.js';
import { commandsIn, sample, samplesOf } from './samples.fixture.js';

const PAGE = 'docs/tutorial.md';

/** A run that was started without `--wait` may not have got as far as the page shows, so these are repeated. */
const isReading = ([command, subcommand]: string[]): boolean =>
  ['show', 'deviations'].includes(command!) || (command === 'reviews' && !subcommand);

/** The page's lines in their order, with anything between them or for a `…`, and any spacing. */
function patternOf(shown: string): RegExp {
  const escaped = shown.trim().replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(escaped.replaceAll('…', '.*').replace(/\n */g, '[^]*').replace(/ +/g, ' +'));
}

/** Does what the page says, and copies ids from one command's output to the next as a person would. */
class Reader {
  private dev?: Running;
  private readonly ids: Record<string, string> = {};

  constructor(
    private readonly user: User,
    private readonly servers: Record<string, string>,
  ) {}

  async save(text: string): Promise<void> {
    const [, path] = /^(?:\/\/|#) (\S+)\n/.exec(text)!;
    const reloads = this.dev?.stderr.match(/Reloaded/g)?.length ?? 0;
    await this.user.write(path!, text);
    await this.dev?.prints('stderr', new RegExp(`(Reloaded[^]*){${reloads + 1}}`));
  }

  async type(args: string[], shown = ''): Promise<void> {
    if (args[0] === 'dev') {
      this.dev = this.user.start(args, { env: { ...this.servers, MUSTER_PORT: '0' } });
      await this.dev.prints('stdout', patternOf(shown));
    } else if (isReading(args)) await eventually(() => this.run(args, shown), { timeoutMs: 60_000 });
    else await this.run(args, shown);
  }

  private async run(args: string[], shown: string): Promise<void> {
    const { code, stdout, stderr } = await this.user.muster(args.map((word) => this.ids[word] ?? word));
    expect(stderr + stdout).toMatch(patternOf(shown));
    expect(code, stderr).toBe(shown.startsWith('error:') ? 1 : 0);
    const [id] = /\b[\da-f]{24}(-\d+)?/.exec(stdout) ?? [];
    if (id) this.ids[id.includes('-') ? 'REVIEW' : 'RUN'] = id;
  }
}

afterAll(stopAll, SLOW_MS);

test('a reader who follows the tutorial sees what it shows', { timeout: SLOW_MS }, async () => {
  const [user, vhost, redis] = await Promise.all([User.create(), freshVhost(), freshRedis()]);
  const reader = new Reader(user, { MUSTER_AMQP_URL: vhost.url, MUSTER_REDIS_URL: redis.url });
  const blocks = samplesOf(PAGE);
  expect(blocks[0]!.code).toBe(sample('docs/tutorial.md', 'agents/shop.ts'));

  for (const [at, { language, code, place }] of blocks.entries()) {
    if (language === 'text') continue;
    if (language !== 'sh') {
      await reader.save(code);
      continue;
    }
    const commands = commandsIn(code);
    const shown = blocks[at + 1]!;
    expect([commands.length, shown.language], place).toEqual([code.trim().split('\n').length, 'text']);
    for (const args of commands) await reader.type(args, args === commands.at(-1) ? shown.code : '');
  }
});
