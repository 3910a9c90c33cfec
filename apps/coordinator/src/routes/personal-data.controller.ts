import { Controller, Get, HttpCode, Inject, Param, Post } from '@nestjs/common';
import {
  type Erased,
  EraseRequestShape,
  isWritten,
  type KeysView,
  type ParkedView,
  ReasonShape,
  Refusal,
  type Revealed,
  RevealRequestShape,
} from '#contracts';
import { Coordinator } from '#control';
import { type Call, Checked } from '../http/call.js';

@Controller('v1')
export class PersonalDataController {
  constructor(@Inject(Coordinator) private readonly coordinator: Coordinator) {}

  @Post('runs/:id/reveal')
  @HttpCode(200)
  async reveal(@Checked() call: Call, @Param('id') id: string): Promise<Revealed> {
    return call.namespace.personalData.reveal(id, await call.body(RevealRequestShape), call.actor);
  }

  @Post('parked/:id/reveal')
  @HttpCode(200)
  async revealParked(@Checked() call: Call, @Param('id') id: string): Promise<ParkedView> {
    const { reason } = await call.body(RevealRequestShape);
    if (!isWritten(reason)) throw new Refusal('reason-required', 'A reason is required to reveal a message.');
    return this.coordinator.parked.get(id, { reveal: true });
  }

  /** The subject is in the body, since paths are logged. */
  @Post('erasures')
  @HttpCode(200)
  async erase(@Checked() call: Call): Promise<Erased> {
    const { subject } = await call.body(EraseRequestShape);
    return call.namespace.personalData.erase(subject, call.actor);
  }

  @Post('runs/:id/erase')
  @HttpCode(200)
  async eraseRun(@Checked() call: Call, @Param('id') id: string): Promise<Erased> {
    await call.body(ReasonShape);
    return call.namespace.personalData.eraseRun(id, call.actor);
  }

  @Get('keys')
  keys(@Checked() _call: Call): Promise<KeysView> {
    return this.coordinator.keys.status();
  }

  @Post('keys/rotate')
  @HttpCode(200)
  rotate(@Checked() _call: Call): Promise<KeysView> {
    return this.coordinator.keys.rotate();
  }
}
