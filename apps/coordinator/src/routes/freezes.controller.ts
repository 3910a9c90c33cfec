import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type AgentView,
  type Comparison,
  FreezeShape,
  type FreezeView,
  type Page,
  ReasonShape,
  type RunControls,
  type RunView,
  TakeoverShape,
  type WithFreezes,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery, StepQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

const reasonIn = async (call: Call): Promise<string | undefined> => (await call.body(ReasonShape)).reason;

@Controller('v1')
export class FreezesController {
  @Get('freezes')
  async list(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<FreezeView>> {
    return pageOf(await namespace.freezes.list(), query, ({ id }) => String(id));
  }

  @Post('runs/:id/freeze')
  @HttpCode(200)
  async freezeRun(@Checked() call: Call, @Param('id') id: string): Promise<WithFreezes<RunView>> {
    return call.namespace.freezes.freezeRun(id, await call.body(FreezeShape), call.actor);
  }

  @Post('runs/:id/resume')
  @HttpCode(200)
  async resumeRun(@Checked() call: Call, @Param('id') id: string): Promise<WithFreezes<RunView>> {
    return call.namespace.freezes.resumeRun(id, await reasonIn(call), call.actor);
  }

  @Post('agents/:name/freeze')
  @HttpCode(200)
  async freezeAgent(@Checked() call: Call, @Param('name') name: string): Promise<WithFreezes<AgentView>> {
    return call.namespace.freezes.freezeAgent(name, await call.body(FreezeShape), call.actor);
  }

  @Post('agents/:name/resume')
  @HttpCode(200)
  async resumeAgent(@Checked() call: Call, @Param('name') name: string): Promise<WithFreezes<AgentView>> {
    return call.namespace.freezes.resumeAgent(name, await reasonIn(call), call.actor);
  }

  @Post('namespace/freeze')
  @HttpCode(200)
  async freezeNamespace(@Checked() call: Call): Promise<WithFreezes<{ namespace: string }>> {
    return call.namespace.freezes.freezeNamespace(await call.body(FreezeShape), call.actor);
  }

  @Post('namespace/resume')
  @HttpCode(200)
  async resumeNamespace(@Checked() call: Call): Promise<WithFreezes<{ namespace: string }>> {
    return call.namespace.freezes.resumeNamespace(await reasonIn(call), call.actor);
  }

  @Get('runs/:id/controls')
  async controls(
    @Checked(StepQuery) { namespace, query }: Call<StepQuery>,
    @Param('id') id: string,
  ): Promise<RunControls> {
    const controls = await namespace.freezes.controls(id, query.step);
    return { ...controls, rewoundAs: await namespace.rewinds.rewoundAs(id) };
  }

  @Post('runs/:id/takeover')
  @HttpCode(200)
  async takeOver(@Checked() call: Call, @Param('id') id: string): Promise<RunView> {
    return call.namespace.freezes.takeOver(id, await call.body(TakeoverShape), call.actor);
  }

  @Post('runs/:id/takeover/compare')
  @HttpCode(200)
  compare(@Checked() { namespace, actor }: Call, @Param('id') id: string): Promise<Comparison> {
    return namespace.freezes.compare(id, actor);
  }

  @Post('runs/:id/takeover/close')
  @HttpCode(200)
  async closeTakeover(@Checked() call: Call, @Param('id') id: string): Promise<RunView> {
    return call.namespace.freezes.closeTakeover(id, await reasonIn(call), call.actor);
  }
}
