// Each root's durations over the run, against its deadline.
import { chart, html, label, legend, markSign, note, onKeys, rule } from './dom.js';
import { showMore, showSection, svg, tooltip } from './dom.js';
import { count, counted, greatest, localTime, longTime, moment } from './units.js';
import { sentence, ticks, time } from './units.js';
import { revealCall } from './calls.js';

const PLOT = { left: 56, right: 8, top: 16, bottom: 176, height: 196 };

// Logarithmic when one stall would flatten all the rest.
function durationScale(node, calls) {
  const [limit] = node.limit;
  const longest = Math.max(node.duration.max, greatest(calls, (call) => call.duration));
  const top = 1.08 * Math.max(limit, longest, 1);
  const place = (fraction) => PLOT.bottom - (PLOT.bottom - PLOT.top) * fraction;
  if (top < 3 * (limit || 16 * node.duration.p99)) {
    return { y: (ns) => place(ns / top), ticks: ticks(0, top, 5) };
  }
  const low = Math.floor(Math.log10(Math.max(node.duration.p50 / 2, 1)));
  const decades = Math.max(Math.log10(top) - low, 1);
  return {
    logarithmic: true,
    y: (ns) => place(Math.max(Math.log10(ns) - low, 0) / decades),
    ticks: Array.from({ length: Math.floor(decades) + 1 }, (_, i) => 10 ** (low + i)),
  };
}

function describeBin({ run }, node, index) {
  const { width, bins } = node.series;
  const [calls, total, worst, late] = bins[index];
  return sentence([
    `${moment(index * width)} to ${moment((index + 1) * width)}`,
    run.startedMs && localTime(run, index * width).slice(11), counted(calls, 'call'),
    calls && `mean ${time(total / calls)}`, calls && `worst ${time(worst)}`,
    late && `${count(late)} late`,
  ]);
}

function binBars(node, x, y) {
  const { width, bins } = node.series;
  const paths = { worst: '', over: '', mean: '' };
  bins.forEach(([calls, total, worst, late], index) => {
    if (!calls) return;
    const left = x(index * width);
    const right = Math.max(x((index + 1) * width), left + 1);
    const bar = (ns) => `M${left} ${PLOT.bottom}V${Math.min(y(ns), PLOT.bottom - 1)}` +
      `H${right}V${PLOT.bottom}z`;
    paths[late ? 'over' : 'worst'] += bar(worst);
    paths.mean += bar(total / calls);
  });
  return Object.entries(paths).map(([kind, d]) => svg('path', { class: kind, d }));
}

function timeCard(data, node) {
  const { width: binWidth, bins } = node.series;
  const calls = data.events.late.filter((call) => call.node === node.id);
  const { y, ticks: levels, logarithmic } = durationScale(node, calls);
  const [limit, limitName] = node.limit;
  const end = Math.max(data.run.elapsed, (bins.length - 0.5) * binWidth, 1);
  const readout = html('p', { class: 'readout', 'aria-live': 'polite' });
  const cursor = svg('rect', { class: 'cursor', y: PLOT.top, height: PLOT.bottom - PLOT.top });
  let plotWidth = 1;
  let current = -1;
  const x = (ns) => PLOT.left + plotWidth * Math.min(Math.max(ns / end, 0), 1);

  function point(index) {
    current = Math.min(Math.max(index, 0), bins.length - 1);
    cursor.setAttribute('x', x(current * binWidth));
    cursor.setAttribute('width', Math.max(plotWidth * binWidth / end, 2));
    readout.textContent = describeBin(data, node, current);
  }

  function draw(width) {
    const right = width - PLOT.right;
    plotWidth = Math.max(right - PLOT.left, 1);
    return svg('svg', {
      width, height: PLOT.height, tabindex: 0, role: 'application',
      'aria-label': `Durations of ${node.label} over time; the arrow keys step through them`,
      mousemove(event) {
        const offset = event.clientX - event.currentTarget.getBoundingClientRect().x - PLOT.left;
        point(Math.floor(offset / plotWidth * end / binWidth));
      },
      keydown: onKeys({
        ArrowLeft: () => point(current - 1), ArrowRight: () => point(current + 1),
        Home: () => point(0), End: () => point(Infinity),
      }),
    },
    levels.map((ns) => [rule(PLOT.left, y(ns), right, y(ns)),
      label(PLOT.left - 6, y(ns) + 4, ns ? time(ns) : '0', 'end')]),
    ticks(0, end, plotWidth / 90).map((ns) =>
      label(x(ns), PLOT.height - 4, ns ? longTime(ns) : '0',
        x(ns) > right - 20 ? 'end' : 'middle')),
    calls.filter((call) => call.cause !== 'gap')
      .map((call) => rule(x(call.start), y(call.duration), x(call.start), PLOT.bottom, 'stem')),
    binBars(node, x, y), cursor,
    limit && [rule(PLOT.left, y(limit), right, y(limit), 'limit'),
      label(PLOT.left + 4, y(limit) - 5, `${limitName} ${time(limit)}`, 'start', 'limit')],
    data.events.marks.map((mark) => markSign(x(mark.at), 0, `${moment(mark.at)}: ${mark.text}`)),
    calls.map((call) => svg('circle', {
      class: `dot ${call.cause}`, cx: x(call.start), cy: y(call.duration), r: 4.5,
      click: () => revealCall(call),
    }, tooltip(`${call.headline} ${call.explanation}`))));
  }

  return html('div', { class: 'card' },
    html('div', { class: 'heading' },
      html('h3', {}, node.label, logarithmic && html('span', { class: 'muted' }, ' (log scale)')),
      legend([['mean', 'mean'], ['worst', `worst in ${longTime(binWidth)}`],
        node.late && ['over', 'late'], data.events.marks.length && ['mark', 'mark'],
        ...[...new Set(calls.map((call) => call.cause))].map((cause) => [`dot ${cause}`, cause])])),
    chart(draw), readout);
}

export function showTimeCharts(data) {
  const cards = data.roots.filter((node) => node.series.bins.length)
    .map((node) => timeCard(data, node));
  const { marks, markCount } = data.events;
  if (!cards.length) return;
  showSection('time', html('div', { class: 'rows' }, cards), showMore(cards, 2, 'callbacks'),
    markCount > marks.length &&
      note(`The latest ${count(marks.length)} of ${count(markCount)} marks are shown.`));
}
