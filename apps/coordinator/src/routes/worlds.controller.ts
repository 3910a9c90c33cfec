import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type AgentView,
  DrainShape,
  type DriftView,
  type Page,
  SourceShape,
  type SourceView,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

@Controller('v1')
export class WorldsController {
  @Get('sources')
  async sources(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<SourceView>> {
    return pageOf(await namespace.worlds.sources(), query, ({ name }) => name);
  }

  @Post('sources')
  @HttpCode(200)
  async publish(@Checked() call: Call): Promise<SourceView | undefined> {
    const { name, version } = await call.body(SourceShape);
    return call.namespace.worlds.publish(name, version, call.actor);
  }

  @Get('drift')
  async drift(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<DriftView>> {
    return pageOf(await namespace.worlds.drift(), query, ({ agent }) => agent);
  }

  @Post('agents/:name/drain')
  @HttpCode(200)
  async drain(@Checked() call: Call, @Param('name') name: string): Promise<AgentView> {
    const { build, undo = false } = await call.body(DrainShape);
    await call.namespace.worlds.retire(name, build, !undo, call.actor);
    return call.namespace.fleet.agent(name);
  }
}
