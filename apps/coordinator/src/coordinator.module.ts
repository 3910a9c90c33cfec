import { type DynamicModule, Module } from '@nestjs/common';
import { Coordinator } from '#control';
import { IntakeController } from './intake.controller.js';
import { AccessController } from './routes/access.controller.js';
import { BlobsController } from './routes/blobs.controller.js';
import { DefinitionsController } from './routes/definitions.controller.js';
import { DeviationsController } from './routes/deviations.controller.js';
import { EvidenceController } from './routes/evidence.controller.js';
import { FleetController } from './routes/fleet.controller.js';
import { FreezesController } from './routes/freezes.controller.js';
import { LeaksController } from './routes/leaks.controller.js';
import { MailController } from './routes/mail.controller.js';
import { ParkedController } from './routes/parked.controller.js';
import { PersonalDataController } from './routes/personal-data.controller.js';
import { PlaybooksController } from './routes/playbooks.controller.js';
import { ReadingsController } from './routes/readings.controller.js';
import { ReviewsController } from './routes/reviews.controller.js';
import { RewindsController } from './routes/rewinds.controller.js';
import { RoutesController } from './routes/routes.controller.js';
import { RunsController } from './routes/runs.controller.js';
import { SearchController } from './routes/search.controller.js';
import { SchemasController } from './routes/schemas.controller.js';
import { ThreadsController } from './routes/threads.controller.js';
import { TopicsController } from './routes/topics.controller.js';
import { TracesController } from './routes/traces.controller.js';
import { WorldsController } from './routes/worlds.controller.js';

@Module({
  controllers: [
    BlobsController,
    DefinitionsController,
    RunsController,
    SearchController,
    TracesController,
    ReadingsController,
    RewindsController,
    ReviewsController,
    FreezesController,
    EvidenceController,
    FleetController,
    DeviationsController,
    RoutesController,
    PlaybooksController,
    LeaksController,
    WorldsController,
    MailController,
    TopicsController,
    ThreadsController,
    ParkedController,
    AccessController,
    PersonalDataController,
    SchemasController,
    IntakeController,
  ],
})
export class CoordinatorModule {
  static of(coordinator: Coordinator): DynamicModule {
    return { module: CoordinatorModule, providers: [{ provide: Coordinator, useValue: coordinator }] };
  }
}
