import { Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import {
  type Activity,
  type AgentView,
  ALL_NAMESPACES,
  type BoundaryView,
  type DoctorFinding,
  type FleetStatus,
  type IncidentView,
  Optional,
  type Page,
  type PageQuery,
  reaches,
  rules,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { CURSOR, ListQuery, PAGE_SIZE } from '../http/queries.js';
import { pageOf } from './page-of.js';

class IncidentsQuery implements PageQuery {
  @Optional(CURSOR) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.oneOf(['open', 'closed'])) state?: IncidentView['state'];
}

@Controller('v1')
export class FleetController {
  @Get('agents')
  async agents(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<AgentView>> {
    return pageOf(await namespace.fleet.agents(), query, ({ name }) => name);
  }

  @Get('agents/:name')
  agent(@Checked() { namespace }: Call, @Param('name') name: string): Promise<AgentView> {
    return namespace.fleet.agent(name);
  }

  @Post('agents/:name/reset-breaker')
  @HttpCode(200)
  resetBreaker(@Checked() { namespace, actor }: Call, @Param('name') name: string): Promise<AgentView> {
    return namespace.fleet.resetBreaker(name, actor);
  }

  @Get('boundaries')
  async boundaries(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<BoundaryView>> {
    return pageOf(await namespace.fleet.boundaries(), query, ({ name }) => name);
  }

  @Get('incidents')
  async incidents(
    @Checked(IncidentsQuery) { namespace, query }: Call<IncidentsQuery>,
  ): Promise<Page<IncidentView>> {
    const isWanted = ({ state }: IncidentView): boolean => state === (query.state ?? state);
    return pageOf(await namespace.fleet.incidents(), query, ({ id }) => id, isWanted);
  }

  @Get('doctor')
  async doctor(@Checked() { namespace }: Call): Promise<Page<DoctorFinding>> {
    return { items: await namespace.doctor.examine(), next: null };
  }

  @Get('activity')
  activity(@Checked() { namespace }: Call): Promise<Activity> {
    return namespace.fleet.activity();
  }

  @Get('status')
  async status(@Checked() { namespace, caller }: Call): Promise<FleetStatus> {
    const status = await namespace.fleet.status();
    return reaches(caller.identity, ALL_NAMESPACES) ? status : { ...status, parked: undefined };
  }
}
