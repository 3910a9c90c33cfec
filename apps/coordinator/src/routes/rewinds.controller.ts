import { Controller, HttpCode, Param, Post } from '@nestjs/common';
import {
  type Page,
  type RecalledRun,
  RecallShape,
  type RewindPreview,
  RewindShape,
  type RunView,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';

@Controller('v1')
export class RewindsController {
  @Post('runs/:id/rewind')
  async rewind(@Checked() call: Call, @Param('id') id: string): Promise<RunView | RewindPreview> {
    const { namespace, idempotencyKey, caller } = call;
    const request = await call.body(RewindShape);
    if (request.dryRun) {
      call.setStatus(200);
      return namespace.rewinds.preview(id, request);
    }
    const run = await namespace.rewinds.rewind(id, request, { principal: caller.principal, idempotencyKey });
    call.setHeader('location', `/v1/runs/${run.id}`);
    return run;
  }

  @Post('recall')
  @HttpCode(200)
  async recall(@Checked() call: Call): Promise<Page<RecalledRun>> {
    return call.namespace.rewinds.recall(await call.body(RecallShape), call.caller.principal);
  }
}
