import type { AgentToolUse, Page, PageQuery } from '#contracts';
import { A2aRuns } from './a2a/a2a-runs.js';
import { ActionLog } from './access/action-log.js';
import { Blobs } from './blobs/blobs.js';
import { type Boards, boardsOf } from './boards/boards.js';
import type { Space } from './commit/space.js';
import { Spaces } from './commit/spaces.js';
import { EvidenceRoom } from './freezes/evidence.js';
import { Freezes } from './freezes/freezes.js';
import { Vitals } from './operations/vitals.js';
import { Leaks } from './readings/leaks.js';
import { toolUseOf } from './notes/tool-use.js';
import { Doctor } from './doctor/doctor.js';
import { Definitions } from './operations/definitions.js';
import { Deviations } from './operations/deviations.js';
import { Fleet } from './operations/fleet.js';
import { Reviews } from './operations/reviews.js';
import { Rewinds } from './operations/rewinds.js';
import { RunLists } from './operations/run-lists.js';
import { Runs } from './operations/runs.js';
import { Skills } from './operations/skills.js';
import { Standings } from './operations/standings.js';
import { Traces } from './operations/traces.js';
import { Worlds } from './operations/worlds.js';
import { Examiner } from './playbooks/examiner.js';
import { Playbooks } from './playbooks/playbooks.js';
import { Validations } from './playbooks/validations.js';
import { PersonalData } from './privacy/personal-data.js';
import { Routes } from './routes/routes.js';
import { Readings } from './readings/readings.js';
import { PassageSearch } from './search/passage-search.js';
import { RunSearch } from './search/run-search.js';
import type { StoreClock } from './store-clock.js';

/** All that can be asked of one namespace. */
export interface Operations extends Boards {
  definitions: Definitions;
  runs: Runs;
  runLists: RunLists;
  search: RunSearch;
  passages: PassageSearch;
  rewinds: Rewinds;
  traces: Traces;
  readings: Readings;
  personalData: PersonalData;
  reviews: Reviews;
  standings: Standings;
  skills: Skills;
  a2a: A2aRuns;
  freezes: Freezes;
  evidence: EvidenceRoom;
  fleet: Fleet;
  vitals: Vitals;
  worlds: Worlds;
  deviations: Deviations;
  routes: Routes;
  playbooks: Playbooks;
  validations: Validations;
  leaks: Leaks;
  toolUse: (query: PageQuery & { agent?: string }) => Promise<Page<AgentToolUse>>;
  doctor: Doctor;
  actions: ActionLog;
  blobs: Blobs;
}

/** What they need of their coordinator. */
interface Parts {
  spaces: Spaces;
  clock: StoreClock;
  xapiBase: string;
  /** For a run. */
  newId: () => string;
}

export function operationsOn(space: Space, { spaces, clock, xapiBase, newId }: Parts): Operations {
  const runs = new Runs(space, newId);
  const runLists = new RunLists(space);
  const traces = new Traces(space);
  const definitions = new Definitions(space, spaces);
  const reviews = new Reviews(space, runs);
  return {
    ...boardsOf(space),
    runs,
    definitions,
    runLists,
    search: new RunSearch(space),
    passages: new PassageSearch(space),
    rewinds: new Rewinds(space, { runs, traces, newId }),
    traces,
    readings: new Readings(space, xapiBase),
    personalData: new PersonalData(space, runs, traces),
    reviews,
    standings: new Standings(space, { runs, reviews, traces }),
    skills: new Skills(space),
    a2a: new A2aRuns(space, runs),
    freezes: new Freezes(space, runs),
    evidence: new EvidenceRoom(space),
    fleet: new Fleet(space),
    vitals: new Vitals(space),
    worlds: new Worlds(space),
    deviations: new Deviations(space),
    routes: new Routes(space),
    playbooks: new Playbooks(space, definitions),
    validations: new Validations(space, runs, new Examiner(runs, traces)),
    leaks: new Leaks(space),
    toolUse: (query) => toolUseOf(space, query),
    doctor: new Doctor(space, clock),
    actions: new ActionLog(space),
    blobs: new Blobs(space, spaces),
  };
}
