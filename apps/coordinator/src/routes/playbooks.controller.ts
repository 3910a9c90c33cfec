import { Controller, Get, HttpCode, Post } from '@nestjs/common';
import {
  ExportShape,
  type Imported,
  ImportShape,
  type Page,
  type Playbook,
  type ValidationProgress,
  type ValidationReport,
  ValidationShape,
  type ValidationView,
} from '#contracts';
import { type Call, Checked } from '../http/call.js';
import { ListQuery } from '../http/queries.js';
import { pageOf } from './page-of.js';

@Controller('v1')
export class PlaybooksController {
  @Post('playbooks/export')
  @HttpCode(200)
  async export(@Checked() call: Call): Promise<Playbook> {
    return call.namespace.playbooks.export((await call.body(ExportShape)).workflow);
  }

  @Post('playbooks/import')
  @HttpCode(200)
  async import(@Checked() call: Call): Promise<Imported> {
    return call.namespace.playbooks.import(await call.body(ImportShape), call.actor);
  }

  @Get('validations')
  async list(@Checked(ListQuery) { namespace, query }: Call<ListQuery>): Promise<Page<ValidationView>> {
    return pageOf(await namespace.validations.list(), query, ({ workflow }) => workflow);
  }

  @Post('validations')
  @HttpCode(200)
  async validate(@Checked() call: Call): Promise<ValidationProgress | ValidationReport> {
    const { caller, namespace } = call;
    const request = await call.body(ValidationShape);
    const { workflow, against, cases, resume } = request;
    if (against !== undefined) caller.principalFor({ agent: against });
    const advance = () =>
      namespace.validations.advance(request, caller.principalFor({ workflow }), call.beginWait());
    // One validation is one action, however many requests it takes.
    return resume === undefined
      ? caller.recorded({ action: 'validate', target: workflow, details: { cases: cases.length } }, advance)
      : advance();
  }
}
