// One glitch's cycle on a time axis: a track for each member, the wake-ups, and the deadline.
import { axisLabel, chart, label, legend, rule, svg, tooltip } from './dom.js';
import { greatest, ticks, time } from './units.js';

const TRACK = { names: 290, top: 20, bar: 14, usual: 5, axis: 22, narrow: 700 };

const workStart = (step) => step.start + step.wait;
const workEnd = (step) => workStart(step) + step.busy;

// The member that lost the time may have been held up by something else.
const roleOf = (glitch) => (glitch.atFault ? 'at fault' : 'lost the time');

// Beside its bars or, on a narrow screen, above them.
function trackTitle(step, role, y, width) {
  return svg('svg', { class: 'title', y, width, height: 30 },
    tooltip(`${step.name} ${step.deed}`),
    label(0, 12, `${step.name}${step.culprit ? ` (${role})` : ''}`, 'start', 'name'),
    label(0, 25, step.deed));
}

function trackBars(step, x, y) {
  const bar = (kind, from, ns, top, height, text) => svg('rect', { class: kind, x: x(from), y: top,
    width: Math.max(x(from + ns) - x(from), 1.5), height }, tooltip(`${step.name} ${text}`));
  const work = step.culprit ? 'blocked' : step.critical ? 'cpu' : 'gap';
  return [
    step.wait && bar('wakeup', step.start, step.wait, y, TRACK.bar,
      `waited ${time(step.wait)}, usually ${time(step.usualWait)}`),
    bar(`work ${work}`, workStart(step), step.busy, y, TRACK.bar, `took ${time(step.busy)}`),
    bar('usual', workStart(step), step.usualBusy, y + TRACK.bar + 1, TRACK.usual,
      `usually takes ${time(step.usualBusy)}`),
  ];
}

function drawCycle(glitch, width) {
  const { steps, period, over } = glitch;
  const [left, above, row] = width < TRACK.narrow ? [4, 35, 60] : [TRACK.names, 4, 34];
  const low = -greatest(steps, (step) => -step.start);
  const high = 1.01 * Math.max(period + over, greatest(steps, workEnd)) + 1;
  const x = (ns) => left + (width - left) * (ns - low) / (high - low);
  const tops = new Map(steps.map((step, index) => [step.id, TRACK.top + index * row + above]));
  const bottom = TRACK.top + Math.max(steps.length, 1) * row;
  const wakeUp = (step) => svg('path', { class: 'wake',
    d: `M${x(step.start)} ${tops.get(step.wokenBy) + TRACK.bar}V${tops.get(step.id)}` +
      'm-3 -5l3 5l3 -5' });

  return svg('svg', { class: 'cycle', width, height: bottom + TRACK.axis, role: 'img',
    'aria-label': 'Timeline of the cycle' },
  svg('rect', { class: 'window', x: x(period), y: 0, width: width - x(period), height: bottom }),
  ticks(low, high, Math.min((width - left) / 58, 12)).map((ns) => [
    rule(x(ns), TRACK.top, x(ns), bottom + 4),
    axisLabel(x(ns), bottom + 16, ns ? time(ns) : '0', width)]),
  steps.filter((step) => tops.has(step.wokenBy)).map(wakeUp),
  rule(x(period), 0, x(period), bottom, 'limit'),
  x(period) > left + 60 ? label(x(period) - 5, 12, 'deadline', 'end', 'limit')
    : label(x(period) + 5, 12, 'deadline', 'start', 'limit'),
  steps.map((step) => svg('g', { class: step.culprit ? 'track bad' : 'track' },
    trackBars(step, x, tops.get(step.id)),
    trackTitle(step, roleOf(glitch), tops.get(step.id) - above,
      left === TRACK.names ? left - 8 : width))));
}

export function cycleTimeline(glitch) {
  const has = (test) => glitch.steps.some(test);
  return [
    legend([has((step) => step.culprit) && ['blocked', roleOf(glitch)],
      ['cpu', 'work that the cycle waited for'],
      has((step) => !step.critical && !step.culprit) && ['gap', 'other work'],
      ['wakeup', 'waiting to start'], ['usual', 'usual work']]),
    chart((width) => drawCycle(glitch, width)),
  ];
}
