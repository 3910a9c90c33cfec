import { isObject, type JsonObject, type Logger } from '#contracts';
import { createLogger, type LogLevel } from '#service';
import { glimpse } from '../output/format.js';
import { dim, red, stderr, yellow } from '../output/terminal.js';

type Entry = Record<'level' | 'time' | 'service' | 'msg', string> & JsonObject;

const MAX_FRAMES = 5;
const MUSTERS_CODE = ['apps', 'libs'].map((name) => new URL(`../../../../${name}/`, import.meta.url).href);
const NOT_THE_AUTHORS = [...MUSTERS_CODE, '/node_modules/', 'node:', '(<anonymous>)'];

/** The services' own log, secrets masked, as lines for a person to read. */
export function readableLogger(service: string, level: LogLevel): Logger {
  return createLogger(service, level, { write: (line) => print(JSON.parse(line) as Entry) });
}

function print({ level, time, service, msg, stack, ...fields }: Entry): void {
  const style = level === 'error' ? red : level === 'warn' ? yellow : dim;
  const details = Object.entries(fields).map(
    ([name, value]) => ` ${name}=${glimpse((isObject(value) ? value.message : undefined) ?? value, 300)}`,
  );
  stderr.line(dim(`${time.slice(11, 19)} `), style(level), ` ${service}: ${msg}`, dim(details.join('')));
  if (typeof stack === 'string') for (const frame of framesToShow(stack, level)) stderr.line(dim(frame));
}

/** An agent's author needs to know where their own code threw. An error is Muster's, so its frames count too. */
export function framesToShow(stack: string, level: string): string[] {
  const isAuthors = (frame: string): boolean => !NOT_THE_AUTHORS.some((place) => frame.includes(place));
  return stack
    .split('\n')
    .filter((line) => /^\s+at /.test(line) && (level === 'error' || isAuthors(line)))
    .slice(0, MAX_FRAMES);
}
