import { Controller, Get, Param } from '@nestjs/common';
import {
  type Bottlenecks,
  type Diagram,
  DIAGRAMS,
  type Explanation,
  type HandoffMap,
  Optional,
  Required,
  rules,
  type RunOutline,
  type RunSequence,
  type RunTiming,
  type Snapshot,
  type StepDetail,
  type XapiStatement,
} from '#contracts';
import { snapshotsOf } from '#engine';
import { handoffDiagram } from '#insight';
import { type Call, Checked } from '../http/call.js';
import { invalid } from '../http/checks.js';
import { PAGE_SIZE, StepQuery } from '../http/queries.js';

const FORMATS = ['xapi', 'mermaid', 'snapshot'] as const;

class ExportQuery {
  @Required(rules.oneOf(FORMATS)) format!: (typeof FORMATS)[number];
  @Optional(rules.oneOf(DIAGRAMS)) diagram?: Diagram;
  @Optional(rules.oneOf(['true', 'false'])) children?: 'true' | 'false';
}

class PathQuery {
  @Required(rules.label(4096)) path!: string;
}

class SampleQuery {
  @Optional(PAGE_SIZE) limit?: number;
}

class HandoffsQuery {
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.PLAIN_NAME) workflow?: string;
  @Optional(rules.oneOf(['json', 'mermaid'])) format?: 'json' | 'mermaid';
}

/** Fastify sends an answer that is a string, as a diagram is, as `text/plain`. */
@Controller('v1')
export class ReadingsController {
  @Get('runs/:id/export')
  export(
    @Checked(ExportQuery) { namespace, query }: Call<ExportQuery>,
    @Param('id') id: string,
  ): Promise<XapiStatement[] | Snapshot[] | string> {
    const withChildren = query.children !== 'false';
    if (query.format === 'mermaid') return namespace.readings.diagram(id, query.diagram, withChildren);
    if (query.diagram) throw invalid('diagram', 'diagram goes only with format=mermaid.');
    return query.format === 'xapi'
      ? namespace.readings.statements(id, withChildren)
      : namespace.runs.read(id, snapshotsOf);
  }

  @Get('runs/:id/explain')
  explain(
    @Checked(StepQuery) { namespace, query }: Call<StepQuery>,
    @Param('id') id: string,
  ): Promise<Explanation> {
    return namespace.readings.explain(id, query.step);
  }

  @Get('runs/:id/timing')
  timing(@Checked() { namespace }: Call, @Param('id') id: string): Promise<RunTiming> {
    return namespace.readings.timing(id);
  }

  @Get('runs/:id/outline')
  outline(@Checked() { namespace }: Call, @Param('id') id: string): Promise<RunOutline> {
    return namespace.readings.outline(id);
  }

  @Get('runs/:id/step')
  step(
    @Checked(PathQuery) { namespace, query }: Call<PathQuery>,
    @Param('id') id: string,
  ): Promise<StepDetail> {
    return namespace.readings.step(id, query.path);
  }

  @Get('runs/:id/sequence')
  sequence(@Checked() { namespace }: Call, @Param('id') id: string): Promise<RunSequence> {
    return namespace.readings.sequence(id);
  }

  @Get('workflows/:name/bottlenecks')
  bottlenecks(
    @Checked(SampleQuery) { namespace, query }: Call<SampleQuery>,
    @Param('name') name: string,
  ): Promise<Bottlenecks> {
    return namespace.readings.bottlenecks(name, query);
  }

  @Get('workflows/:name/graph')
  graph(
    @Checked(SampleQuery) { namespace, query }: Call<SampleQuery>,
    @Param('name') name: string,
  ): Promise<string> {
    return namespace.readings.workflowGraph(name, query);
  }

  @Get('handoffs')
  async handoffs(
    @Checked(HandoffsQuery) { namespace, query }: Call<HandoffsQuery>,
  ): Promise<HandoffMap | string> {
    const map = await namespace.readings.handoffs(query);
    return query.format === 'mermaid' ? handoffDiagram(map) : map;
  }
}
