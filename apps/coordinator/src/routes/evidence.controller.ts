import { Controller, Get, Param } from '@nestjs/common';
import type { EvidenceKey, EvidenceSummary, Page, SealedEvidence } from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';

@Controller('v1/evidence')
export class EvidenceController {
  @Get()
  list(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<EvidenceSummary>> {
    return namespace.evidence.list(query);
  }

  @Get('key')
  key(@Checked() { namespace }: Call): Promise<EvidenceKey> {
    return namespace.evidence.key();
  }

  @Get(':freeze')
  get(@Checked() { namespace }: Call, @Param('freeze') id: string): Promise<SealedEvidence> {
    return namespace.evidence.get(id);
  }
}
