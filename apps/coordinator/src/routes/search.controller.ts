import { Controller, Get, Param } from '@nestjs/common';
import {
  LABELS_AS_TEXT,
  type Labels,
  MAX_ERROR_CODE_LENGTH,
  MAX_SEARCH_TEXT_LENGTH,
  Optional,
  type Page,
  parseLabels,
  type Passage,
  rules,
  RUN_STATES,
  type RunState,
  type RunSummary,
  type TraceVerdict,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { CURSOR, PAGE_SIZE } from '../http/queries.js';

const TEXT = rules.text(MAX_SEARCH_TEXT_LENGTH);

class SearchQuery {
  @Optional(CURSOR) after?: string;
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.PLAIN_NAME) workflow?: string;
  @Optional(rules.PLAIN_NAME) agent?: string;
  @Optional(rules.oneOf(RUN_STATES)) state?: RunState;
  @Optional(rules.label(MAX_ERROR_CODE_LENGTH)) error?: string;
  @Optional(LABELS_AS_TEXT) labels?: string;
  @Optional(rules.TIMESTAMP) since?: string;
  @Optional(rules.TIMESTAMP) until?: string;
  @Optional(TEXT) text?: string;
}

class PassagesQuery {
  @Optional(TEXT) text?: string;
  @Optional(rules.oneOf(['text', 'vector'])) by?: 'text' | 'vector';
  @Optional(PAGE_SIZE) limit?: number;
  @Optional(rules.PLAIN_NAME) workflow?: string;
  @Optional(rules.PLAIN_NAME) agent?: string;
  @Optional(LABELS_AS_TEXT) labels?: string;
}

class VerifyQuery {
  @Optional(rules.label(100)) head?: string;
}

const labelsIn = (text: string | undefined): Labels | undefined =>
  text === undefined ? undefined : parseLabels(text);

@Controller('v1')
export class SearchController {
  @Get('runs/search')
  runs(@Checked(SearchQuery) { namespace, query }: Call<SearchQuery>): Promise<Page<RunSummary>> {
    const { labels, ...rest } = query;
    return namespace.search.page({ ...rest, labels: labelsIn(labels) });
  }

  @Get('passages')
  async passages(@Checked(PassagesQuery) { namespace, query }: Call<PassagesQuery>): Promise<Page<Passage>> {
    const { text = '', by, limit, workflow, agent, labels } = query;
    const scope = { workflow, agent, labels: labelsIn(labels) };
    return { items: await namespace.passages.search({ text, by, limit, scope }), next: null };
  }

  @Get('runs/:id/verify')
  verify(
    @Checked(VerifyQuery) { namespace, query }: Call<VerifyQuery>,
    @Param('id') id: string,
  ): Promise<TraceVerdict> {
    return namespace.traces.verify(id, query.head);
  }
}
