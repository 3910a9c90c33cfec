import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  BulkCancelShape,
  InterruptShape,
  Optional,
  type Page,
  type PageQuery,
  ReasonShape,
  rules,
  RUN_STATES,
  type RunFilter,
  type RunState,
  type RunSummary,
  type RunView,
  type StaleRun,
  StartRequestShape,
  type TaskView,
} from '#contracts';
import type { Patience } from '#control';
import { type Call, Checked } from '../http/call.js';
import { invalid } from '../http/checks.js';
import { CURSOR, ListQuery, PAGE_SIZE, waitMsOf, WaitQuery } from '../http/queries.js';
import { answerItem } from './batch-items.js';
import { pageOf } from './page-of.js';

class RunsQuery implements PageQuery, RunFilter {
  @Optional(CURSOR) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.oneOf(RUN_STATES)) state?: RunState;
  @Optional(rules.PLAIN_NAME) workflow?: string;
  @Optional(rules.PLAIN_NAME) agent?: string;
  @Optional(rules.KEY) fairnessKey?: string;
  @Optional(rules.DURATION) olderThan?: string;
}

@Controller('v1/runs')
export class RunsController {
  @Post()
  async start(@Checked(WaitQuery) call: Call<WaitQuery>): Promise<RunView> {
    const { namespace, idempotencyKey, trace, actor } = call;
    const request = await call.body(StartRequestShape);
    const principal = call.caller.principalFor(request);
    const { run, isRepeat } = await waiting(call, 1, (patience) =>
      namespace.runs.start(request, { idempotencyKey, trace, actor, principal }, patience),
    );
    call.setHeader('location', `/v1/runs/${run.id}`);
    if (isRepeat) call.setHeader('idempotent-replayed', 'true');
    return run;
  }

  @Post('batch')
  async batch(@Checked(WaitQuery) call: Call<WaitQuery>): Promise<void> {
    if (call.idempotencyKey !== undefined)
      throw invalid('Idempotency-Key', 'A batch takes no Idempotency-Key. Give each item an idempotencyKey.');
    const lines = await call.lines();
    await waiting(call, lines.length, (patience) =>
      call.answerEach(lines, (line) => answerItem(call, line, patience)),
    );
  }

  @Get()
  list(@Checked(RunsQuery) { namespace, query }: Call<RunsQuery>): Promise<Page<RunSummary>> {
    return namespace.runLists.list(query);
  }

  @Get('stale')
  stale(@Checked(RunsQuery) { namespace, query }: Call<RunsQuery>): Promise<Page<StaleRun>> {
    return namespace.runLists.stale(query);
  }

  @Post('cancel')
  @HttpCode(200)
  async cancelMany(@Checked() call: Call): Promise<Page<RunSummary>> {
    return call.namespace.runLists.cancel(await call.body(BulkCancelShape), call.actor);
  }

  @Get(':id')
  get(@Checked(WaitQuery) call: Call<WaitQuery>, @Param('id') id: string): Promise<RunView> {
    const { runs } = call.namespace;
    const waitMs = waitMsOf(call.query);
    return waitMs > 0 ? runs.wait(id, waitMs, call.beginWait()) : runs.get(id);
  }

  @Get(':id/tasks')
  async tasks(
    @Checked(ListQuery) { namespace, query }: Call<ListQuery>,
    @Param('id') id: string,
  ): Promise<Page<TaskView>> {
    return pageOf(await namespace.runs.tasks(id), query, ({ path }) => path);
  }

  @Post(':id/cancel')
  @HttpCode(200)
  async cancel(@Checked() call: Call, @Param('id') id: string): Promise<RunView> {
    const { reason } = await call.body(ReasonShape);
    return call.namespace.runs.cancel(id, reason, call.actor);
  }

  @Post(':id/interrupt')
  @HttpCode(200)
  async interrupt(@Checked() call: Call, @Param('id') id: string): Promise<RunView> {
    return call.namespace.runs.interrupt(id, await call.body(InterruptShape), call.actor);
  }

  @Post(':id/signals/:name')
  @HttpCode(200)
  async signal(
    @Checked() call: Call,
    @Param('id') id: string,
    @Param('name') name: string,
  ): Promise<RunView> {
    const { namespace, idempotencyKey, actor } = call;
    return namespace.runs.signal(id, name, (await call.json()) ?? null, { idempotencyKey, actor });
  }
}

/** The places are taken first, so that a refused wait leaves no run behind. */
function waiting<Result>(
  call: Call<WaitQuery>,
  runs: number,
  use: (patience?: Patience) => Promise<Result>,
): Promise<Result> {
  const waitMs = waitMsOf(call.query);
  return waitMs > 0 ? call.namespace.runs.withPatience(waitMs, call.beginWait(runs), use) : use();
}
