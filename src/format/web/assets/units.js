// Numbers as people read them. Times are nanoseconds.

// As model/words.c rounds, so that the text report agrees: printf takes a tie to the even digit.
function withDigits(value, digits) {
  const wanted = value ? digits - 1 - Math.floor(Math.log10(Math.abs(value))) : 0;
  const places = Math.min(Math.max(wanted, 0), 12);
  const exact = value.toFixed(places + 60);
  const text = /[02468]\.?50{59}$/.test(exact) ? exact.slice(0, -60) : value.toFixed(places);
  return text.includes('.') ? text.replace(/\.?0*$/, '') : text;
}

export const count = (value) => value.toLocaleString('en');
export const counted = (value, noun) => `${count(value)}\u00a0${noun}${value === 1 ? '' : 's'}`;
export const ratio = (value) => withDigits(value, 3);
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const greatest = (items, of) => items.reduce((most, item) => Math.max(most, of(item)), 0);
export const sentence = (parts) => parts.filter(Boolean).join(' · ');

// Only all of it is 100%.
export function percent(fraction) {
  const value = 100 * fraction;
  return `${value >= 99.5 && value < 100 ? Math.floor(value * 10) / 10 : withDigits(value, 2)}%`;
}

export const unbroken = (text) => text.replace(/(?<=\d) (?=([nµm]?s|min|h|k?Hz)\b)/g, '\u00a0');

export function time(ns) {
  const [unit, size] = [['s', 1e9], ['ms', 1e6], ['µs', 1e3]]
    .find(([, least]) => Math.abs(ns) >= least * 0.9995) ?? ['ns', 1];
  return `${ratio(ns / size)} ${unit}`;
}

// A point in the run.
export const moment = (ns) => `${(ns / 1e9).toFixed(3)} s`;

// A length of minutes or hours as on a clock.
export function longTime(ns) {
  if (ns < 120e9) return time(ns);
  const seconds = Math.round(ns / 1e9);
  const parts = [[Math.floor(seconds / 3600), 'h'], [Math.floor(seconds / 60) % 60, 'min'],
    [seconds % 60, 's']];
  return parts.filter(([amount]) => amount).map((part) => part.join(' ')).join(' ');
}

// "2026-03-01 20:15:07" on the traced machine, AT nanoseconds into the run.
export function localTime(run, at = 0) {
  const date = new Date(run.startedMs + run.utcOffset * 1e3 + at / 1e6);
  return Number.isNaN(date.getTime()) ? '' : date.toISOString().slice(0, 19).replace('T', ' ');
}

// Round values from LOW to HIGH, at most about MOST of them.
export function ticks(low, high, most) {
  const rough = Math.max((high - low) / Math.max(most, 1), 1);
  const base = [3600e9, 60e9].find((unit) => rough >= unit / 2) ?? 1;
  const power = base * 10 ** Math.max(0, Math.floor(Math.log10(rough / base)));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
