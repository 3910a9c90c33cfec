import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  csvOfTrials,
  NewFamilyShape,
  Optional,
  type Page,
  PromotionShape,
  type RouteAudit,
  type RouteView,
  rules,
  type TrialView,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

class AuditQuery {
  @Optional(rules.oneOf(['json', 'csv'])) format?: 'json' | 'csv';
}

@Controller('v1')
export class RoutesController {
  @Get('routes')
  async list(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<RouteView>> {
    return pageOf(await namespace.routes.list(), query, ({ name }) => name);
  }

  @Post('routes/:name/promote')
  @HttpCode(200)
  async promote(@Checked() call: Call, @Param('name') name: string): Promise<TrialView> {
    const { override, reason = call.caller.reason } = await call.body(PromotionShape);
    return call.namespace.routes.promote(name, { override, reason }, call.actor);
  }

  @Get('audit/routes')
  async audit(@Checked(AuditQuery) call: Call<AuditQuery>): Promise<RouteAudit | string> {
    const audit = await call.namespace.routes.audit();
    return call.query.format === 'csv' ? call.csv(csvOfTrials(audit.items)) : audit;
  }

  @Post('audit/routes/begin-family')
  @HttpCode(200)
  async beginFamily(@Checked() call: Call): Promise<RouteAudit> {
    const { reason = call.caller.reason } = await call.body(NewFamilyShape);
    return call.namespace.routes.beginFamily(reason, call.actor);
  }
}
