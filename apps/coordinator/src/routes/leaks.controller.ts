import { Controller, Get, Param } from '@nestjs/common';
import {
  type AgentToolUse,
  type Leak,
  type LeakQuery,
  type LeakReport,
  type Mistake,
  Optional,
  type Page,
  type PageQuery,
  rules,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { PAGE_SIZE } from '../http/queries.js';

class BaselineQuery {
  @Optional(rules.KEY) baseline?: string;
}

class AuditQuery implements LeakQuery {
  @Optional(rules.PLAIN_NAME) workflow?: string;
  @Optional(rules.PLAIN_NAME) agent?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.KEY) baseline?: string;

  static crossCheck({ workflow, agent }: AuditQuery): Mistake[] {
    return workflow && agent ? [{ path: 'agent', message: 'Give workflow or agent, and not both.' }] : [];
  }
}

class ToolsQuery implements PageQuery {
  @Optional(rules.PLAIN_NAME) agent?: string;
  @Optional(rules.PLAIN_NAME) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
}

@Controller('v1')
export class LeaksController {
  @Get('runs/:id/leaks')
  async ofRun(
    @Checked(BaselineQuery) { namespace, query }: Call<BaselineQuery>,
    @Param('id') id: string,
  ): Promise<Page<Leak>> {
    return { items: await namespace.leaks.of(id, query.baseline), next: null };
  }

  @Get('audit/leaks')
  audit(@Checked(AuditQuery) { namespace, query }: Call<AuditQuery>): Promise<LeakReport> {
    return namespace.leaks.audit(query);
  }

  @Get('audit/tools')
  tools(@Checked(ToolsQuery) { namespace, query }: Call<ToolsQuery>): Promise<Page<AgentToolUse>> {
    return namespace.toolUse(query);
  }
}
