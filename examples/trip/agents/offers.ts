import { readFile } from 'node:fs/promises';
import { type Task, TaskError } from 'muster-bus';

export interface Trip {
  from: string;
  to: string;
  nights: number;
  budget: number;
}

/** A return flight, or one night in a hotel. */
export interface Offer {
  name: string;
  price: number;
  hours?: number;
  kmToVenue?: number;
}

export type Part = 'flight' | 'hotel';

/** A limit that a checker wants the next search to keep. */
export interface Demand {
  by: string;
  about: Part;
  field: Exclude<keyof Offer, 'name'>;
  atMost: number;
  why: string;
}

export interface Search {
  trip: Trip;
  /** Oldest first. */
  demands: Demand[];
}

export interface Found {
  offer: Offer;
  demands: Demand[];
}

export interface Checked {
  objections: Demand[];
}

export const readList = async <Item>(file: string): Promise<Item[]> =>
  JSON.parse(await readFile(new URL(file, import.meta.url), 'utf8')) as Item[];

export const meets = (offer: Offer, { field, atMost }: Pick<Demand, 'field' | 'atMost'>): boolean =>
  (offer[field] ?? 0) <= atMost;

/** The first offer that meets the demands. Like a model, it pleases whoever spoke last if it can't please all. */
export function choose(bestFirst: Offer[], demands: Demand[], what: string): Found {
  for (let dropped = 0; dropped <= demands.length; dropped++) {
    const offer = bestFirst.find((one) => demands.slice(dropped).every((demand) => meets(one, demand)));
    if (offer) return { offer, demands };
  }
  throw new TaskError(`There is no ${what}.`, { code: 'no-offers', retryable: false });
}

/** What the searches that a checker's task needs have found. */
export function offersFor({ needs }: Task): Record<Part, Offer> {
  const { flight, hotel } = needs as unknown as Record<Part, Found>;
  return { flight: flight.offer, hotel: hotel.offer };
}

export const costOf = ({ flight, hotel }: Record<Part, Offer>, { nights }: Trip): number =>
  flight.price + hotel.price * nights;
