import { Controller, Delete, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type Applied,
  type ApplyResult,
  type ContractView,
  type Page,
  quoted,
  Refusal,
  type ScheduleView,
  type Skill,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

const REMOVABLE_KINDS = ['Schedule', 'Webhook', 'Boundary', 'Subscription', 'Route'] as const;

/** In a page of contracts or skills. */
const MAX_WITH_SCHEMAS = 100;

@Controller('v1')
export class DefinitionsController {
  @Post('definitions')
  @HttpCode(200)
  async apply(@Checked() call: Call): Promise<Page<Applied> & ApplyResult> {
    return { ...(await call.namespace.definitions.apply(await call.sources(), call.actor)), next: null };
  }

  @Get('contracts')
  async contracts(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<ContractView>> {
    const limit = Math.min(query.limit ?? Infinity, MAX_WITH_SCHEMAS);
    return pageOf(await namespace.definitions.contracts(), { after: query.after, limit }, ({ name }) => name);
  }

  @Get('skills')
  async skills(@Checked(ListQuery) { namespace, caller, query }: Call<ListQuery>): Promise<Page<Skill>> {
    const limit = Math.min(query.limit ?? Infinity, MAX_WITH_SCHEMAS);
    const skills = await namespace.skills.offeredTo(caller.identity, caller.principal);
    return pageOf(skills, { after: query.after, limit }, ({ id }) => id);
  }

  @Get('definitions')
  async list(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<object>> {
    return pageOf(await namespace.definitions.list(), query, ({ kind, name }) => `${kind}.${name}`);
  }

  @Delete('definitions/:kind/:name')
  @HttpCode(204)
  remove(
    @Checked() { namespace, actor }: Call,
    @Param('kind') word: string,
    @Param('name') name: string,
  ): Promise<void> {
    const kind = REMOVABLE_KINDS.find((one) => one.toLowerCase() === word.toLowerCase());
    if (!kind) {
      const message = `Only a schedule, a webhook, a boundary, a route or a subscription can be removed, and not ${quoted(word)}.`;
      throw new Refusal('invalid-request', message);
    }
    return namespace.definitions.remove(kind, name, actor);
  }

  @Get('schedules')
  async schedules(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<ScheduleView>> {
    return pageOf(await namespace.definitions.schedules(), query, ({ name }) => name);
  }
}
