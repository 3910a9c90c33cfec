import type { Page } from 'playwright-core';
import { MEASURES, percentile, type Sample } from '../figures.js';
import type { Trial } from '../trial.js';
import { musterFor, type Workload } from './workload.js';

const PATIENCE_MS = 60_000;
const FRAMES = 180;
const PIXELS_PER_FRAME = 100;

/** By view: what is there once it has opened, and the list in it that scrolls. */
const VIEWS: Record<string, { drawn: string; list?: string }> = {
  graph: { drawn: '[aria-label="The run\'s steps"] a' },
  timeline: { drawn: '[aria-label=Timeline] a', list: '[aria-label=Timeline]' },
  sequence: { drawn: '[aria-label=Sequence] a', list: '[aria-label=Sequence]' },
};

export const runPage: Workload = {
  name: 'console',
  about: "Opening and scrolling the console's page of a run of 5,000 tasks, in Chromium.",
  among: 'muster',
  run,
};

async function run(trial: Trial): Promise<void> {
  const { findChromium, launchChromium } = await import('../../test/support/chromium.js');
  const { file } = await findChromium();
  const entrant = await trial.enter(musterFor(trial));
  const { client, url, token } = entrant.session;
  const tasks = trial.count(5000);
  await entrant.runs.fanOut(tasks);
  const [{ id } = { id: '' }] = (await client.search.runs({ limit: 1 })).items;
  const browser = await launchChromium(file);
  try {
    await trial.measure([entrant], async () => {
      const [openings, frames]: [Sample, Sample] = [{}, {}];
      for (const [view, { drawn, list }] of Object.entries(VIEWS)) {
        const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
        const session = JSON.stringify({ token, namespace: 'default' });
        await page.addInitScript(`sessionStorage.setItem('muster-session', ${JSON.stringify(session)})`);
        await page.goto(`${url}/#/runs/${id}?view=${view}`, { waitUntil: 'commit' });
        openings[`${view} opens, ms`] = await timeUntil(page, drawn);
        await page.getByText(`${tasks.toLocaleString('en')} task`).waitFor();
        if (list) Object.assign(frames, await scroll(page, view, list));
        await page.close();
      }
      return { [MEASURES.slowestOpening]: Math.max(...Object.values(openings)), ...openings, ...frames };
    });
  } finally {
    await browser.close();
  }
}

/** By the page's own clock, which starts with its navigation. */
const timeUntil = (page: Page, selector: string): Promise<number> =>
  page.evaluate(`(async () => {
    while (!document.querySelector(${JSON.stringify(selector)})) {
      if (performance.now() > ${PATIENCE_MS}) throw new Error('The view was not drawn.');
      await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
  })()`);

async function scroll(page: Page, view: string, selector: string): Promise<Sample> {
  const times = await page.evaluate<number[]>(`(async () => {
    const [list, times] = [document.querySelector(${JSON.stringify(selector)}), []];
    while (times.length <= ${FRAMES}) {
      list.scrollTop += ${PIXELS_PER_FRAME};
      times.push(await new Promise(requestAnimationFrame));
    }
    return times;
  })()`);
  const gaps = times.slice(1).map((time, index) => time - (times[index] ?? time));
  return { [`${view} frame p50, ms`]: percentile(gaps, 50), [`${view} frame p95, ms`]: percentile(gaps, 95) };
}
