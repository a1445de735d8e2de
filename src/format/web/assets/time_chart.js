// Each root's durations over the run, against its deadline.
import { axisLabel, chart, html, label, legend, markSign, note, onKeys, rule } from './dom.js';
import { showMore, showSection, svg, table, tooltip } from './dom.js';
import { count, counted, greatest, localTime, longTime, moment } from './units.js';
import { sentence, ticks, time, unbroken } from './units.js';
import { revealCall } from './calls.js';

const PLOT = { left: 56, right: 8, top: 16, bottom: 176, height: 196 };
const REACH_PIXELS = 8; // a bar may be thinner than a pixel

// A series leaves out the wake-ups, which a deadline counts. The recorded calls have them.
function slicesOf(node, lateCalls) {
  const { width, bins } = node.series;
  const slices = bins.map(([calls, total, worst, late], index) =>
    ({ index, calls, total, worst, late, kept: [] }));
  const endOfCall = (call) => (call.start + call.duration) / width;
  for (const call of [...node.recorded].sort((a, b) => endOfCall(a) - endOfCall(b))) {
    const isLate = lateCalls.includes(call);
    const end = endOfCall(call);
    const distance = ({ index }) => Math.abs(index + 0.5 - end);
    // Counts are read now and then, so a call's may be in a slice next to its end.
    const near = slices.filter((slice) => slice.calls && distance(slice) <= 2)
      .sort((a, b) => distance(a) - distance(b));
    const slice = near.find(({ late, kept }) => !isLate || kept.length < late) ?? near[0];
    if (!slice) continue;
    slice.worst = Math.max(slice.worst, call.duration);
    if (isLate) slice.kept.push(call);
  }
  for (const slice of slices) slice.kept.sort((a, b) => b.duration - a.duration);
  return slices;
}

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

function describeSlice({ run, events }, node, { index, calls, total, worst, late, kept }) {
  const { width } = node.series;
  const marks = events.marks.filter((mark) => Math.floor(mark.at / width) === index);
  return sentence([
    `${moment(index * width)} to ${moment((index + 1) * width)}`,
    run.startedMs && localTime(run, index * width).slice(11), counted(calls, 'call'),
    calls && `mean ${time(total / calls)}`,
    calls && (late && worst < node.limit[0] ? `worst over ${time(node.limit[0])}`
      : `worst ${time(worst)}`),
    late && `${count(late)} late${kept.length ? '' : ', not kept'}`,
    marks.length && `mark: ${marks.at(-1).text}`,
  ]);
}

function sliceBars(node, slices, x, y) {
  const { width } = node.series;
  const paths = { worst: '', mean: '', late: '', over: '' };
  for (const { index, calls, total, worst, late } of slices.filter((slice) => slice.calls)) {
    const left = x(index * width);
    const right = Math.max(x((index + 1) * width), left + 1);
    const bar = (ns) => `M${left} ${PLOT.bottom}V${Math.min(y(ns), PLOT.bottom - 1)}` +
      `H${right}V${PLOT.bottom}z`;
    if (late) paths.late += bar(Math.max(worst, node.limit[0]));
    else paths.worst += bar(worst);
    paths[late ? 'over' : 'mean'] += bar(total / calls);
  }
  return Object.entries(paths).map(([kind, d]) => svg('path', { class: kind, d }));
}

function timeCard(data, node) {
  const { width: binWidth, bins } = node.series;
  const calls = data.events.late.filter((call) => call.node === node.id);
  const slices = slicesOf(node, calls);
  const lateSlices = slices.filter((slice) => slice.late);
  const { y, ticks: levels, logarithmic } = durationScale(node, [...calls, ...node.recorded]);
  const [limit, limitName] = node.limit;
  const end = Math.max(data.run.elapsed, (bins.length - 0.5) * binWidth, 1);
  const readout = html('p', { class: 'readout', 'aria-live': 'polite' },
    lateSlices.some((slice) => slice.kept.length) && 'Click a late bar to open its worst call.');
  const cursor = svg('rect', { class: 'cursor', y: PLOT.top, height: PLOT.bottom - PLOT.top });
  let plotWidth = 1;
  let current = -1;
  const x = (ns) => PLOT.left + plotWidth * Math.min(Math.max(ns / end, 0), 1);

  function point(index) {
    current = Math.min(Math.max(index, 0), bins.length - 1);
    cursor.setAttribute('x', x(current * binWidth));
    cursor.setAttribute('width', Math.max(plotWidth * binWidth / end, 2));
    readout.textContent = unbroken(describeSlice(data, node, slices[current]));
  }

  // A late bar draws the pointer to it.
  function pointAt(event) {
    const offset = event.clientX - event.currentTarget.getBoundingClientRect().x - PLOT.left;
    const pixels = plotWidth * binWidth / end;
    const away = ({ index }) => Math.abs((index + 0.5) * pixels - offset);
    const [late] = lateSlices.filter((slice) => away(slice) <= Math.max(pixels / 2, REACH_PIXELS))
      .sort((a, b) => away(a) - away(b));
    point(late?.index ?? Math.floor(offset / pixels));
    event.currentTarget.classList.toggle('opens', slices[current].kept.length > 0);
  }

  function open(event) {
    const call = slices[current]?.kept[0];
    if (call) revealCall(call, event.currentTarget);
  }

  function pointAtWorst() {
    const worst = greatest(slices, (slice) => slice.worst);
    if (current < 0) point(slices.findIndex((slice) => slice.worst === worst));
  }

  // On its bar, which stands where the call was counted.
  function dotTime(call) {
    const index = lateSlices.find((slice) => slice.kept.includes(call))?.index;
    const ended = call.start + call.duration;
    return index === undefined ? ended
      : Math.min(Math.max(ended, index * binWidth), (index + 1) * binWidth);
  }

  function draw(width) {
    const right = width - PLOT.right;
    plotWidth = Math.max(right - PLOT.left, 1);
    return svg('svg', {
      id: `time-${node.id}`, width, height: PLOT.height, tabindex: 0, role: 'application',
      'aria-label': `Durations of ${node.label} over time: arrows step, Enter opens a late call`,
      mousemove: pointAt,
      click(event) {
        pointAt(event);
        open(event);
      },
      keyup: pointAtWorst, // of the Tab that led here
      keydown: onKeys({
        ArrowLeft: () => point(current - 1), ArrowRight: () => point(current + 1),
        Home: () => point(0), End: () => point(Infinity), Enter: open,
        PageDown: () => point(lateSlices.find(({ index }) => index > current)?.index ?? current),
        PageUp: () => point(lateSlices.findLast(({ index }) => index < current)?.index ?? current),
      }),
    },
    levels.map((ns) => [rule(PLOT.left, y(ns), right, y(ns)),
      label(PLOT.left - 6, y(ns) + 4, ns ? time(ns) : '0', 'end')]),
    ticks(0, end, Math.min(plotWidth / (end < 120e9 ? 56 : 90), 12)).map((ns) =>
      axisLabel(x(ns), PLOT.height - 4, ns ? longTime(ns) : '0', width)),
    sliceBars(node, slices, x, y), cursor,
    data.events.marks.map((mark) => markSign(x(mark.at), 0, `${moment(mark.at)}: ${mark.text}`)),
    calls.map((call) => svg('circle', {
      class: `dot ${call.cause}`, cx: x(dotTime(call)), cy: y(call.duration), r: 4.5,
      click(event) {
        event.stopPropagation();
        revealCall(call, event.currentTarget.ownerSVGElement);
      },
    }, tooltip(`${call.headline} ${call.explanation}`))),
    limit && [rule(PLOT.left, y(limit), right, y(limit), 'limit'),
      label(PLOT.left + 4, y(limit) - 5, `${limitName} ${time(limit)}`, 'start', 'limit')]);
  }

  return html('div', { class: 'card' },
    html('div', { class: 'heading' },
      html('h3', {}, node.label, logarithmic && html('span', { class: 'muted' }, ' (log scale)')),
      legend([['mean', 'mean'], ['worst', `worst in ${longTime(binWidth)}`],
        node.late && ['late', 'late, from the wake-up'],
        data.events.marks.length && ['mark', 'mark'],
        ...[...new Set(calls.map((call) => call.cause))].map((cause) => [`dot ${cause}`, cause])])),
    chart(draw), readout);
}

export function showTimeCharts(data) {
  const cards = data.callbacks.filter((node) => node.series.bins.length)
    .map((node) => timeCard(data, node));
  if (!cards.length) return;
  showSection('time', html('div', { class: 'rows' }, cards), showMore(cards, 2, 'callbacks'));
}

export function showMarks({ events: { marks, markCount } }) {
  if (!marks.length) return;
  const list = table(['At', 'Mark'], marks.map((mark) => [moment(mark.at), mark.text]), 'words');
  showSection('marks', markCount > marks.length &&
    note(`The latest ${count(marks.length)} of ${count(markCount)} marks.`),
  list, showMore([...list.querySelectorAll('tbody tr')], 5, 'marks'));
}
