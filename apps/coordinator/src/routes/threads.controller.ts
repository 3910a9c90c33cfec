import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import type { Page, ThreadSummary, ThreadView } from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

@Controller('v1/agents/:agent/threads')
export class ThreadsController {
  @Get()
  async list(
    @Checked(ListQuery) { namespace, query }: Call<ListQuery>,
    @Param('agent') agent: string,
  ): Promise<Page<ThreadSummary>> {
    return pageOf(await namespace.threads.list(agent), query, ({ name }) => name);
  }

  @Get(':name')
  get(
    @Checked() { namespace }: Call,
    @Param('agent') agent: string,
    @Param('name') name: string,
  ): Promise<ThreadView> {
    return namespace.threads.get(agent, name);
  }

  @Post(':name/archive')
  @HttpCode(200)
  archive(
    @Checked() { namespace, actor }: Call,
    @Param('agent') agent: string,
    @Param('name') name: string,
  ): Promise<ThreadSummary> {
    return namespace.threads.archive(agent, name, actor);
  }
}
