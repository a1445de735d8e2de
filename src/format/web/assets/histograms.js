// One node's distributions, and its calls by key and by client.
import { chart, html, label, note, rule, showSection, svg, table, tooltip } from './dom.js';
import { count, counted, greatest, percent, ratio, sentence, time } from './units.js';

const STEPS_PER_OCTAVE = 16; // as in data_nodes.c
const BARS = { top: 16, bottom: 112, height: 132, most: 64 };

const stepOf = (ns) => Math.log2(Math.max(ns, 1)) * STEPS_PER_OCTAVE;
const valueOf = (step) => 2 ** (step / STEPS_PER_OCTAVE);

// 1, 2, 5, 10... between two steps, or only the powers of ten if those are too many.
function logTicks(first, last, most) {
  const values = [];
  for (let power = 1; power < valueOf(last); power *= 10) values.push(power, 2 * power, 5 * power);
  const inside = (ns) => stepOf(ns) > first && stepOf(ns) < last;
  const all = values.filter(inside);
  return all.length <= most ? all : values.filter((ns, i) => i % 3 === 0 && inside(ns));
}

function drawHistogram(hist, [limit, limitName], isDeadline, width) {
  const edges = [hist.steps[0][0], hist.steps.at(-1)[0], ...(limit ? [stepOf(limit)] : [])];
  const first = STEPS_PER_OCTAVE * Math.floor(Math.min(...edges) / STEPS_PER_OCTAVE - 0.5);
  const last = STEPS_PER_OCTAVE * Math.ceil(Math.max(...edges) / STEPS_PER_OCTAVE + 0.5);
  const joined = (!hist.coarse && [1, 2, 4, 8].find((n) => (last - first) / n <= BARS.most)) ||
    STEPS_PER_OCTAVE;
  const bars = new Map();
  for (const [step, calls] of hist.steps) {
    const start = step - step % joined;
    bars.set(start, (bars.get(start) ?? 0) + calls);
  }
  const tallest = Math.log1p(greatest([...bars], ([, calls]) => calls)) || 1;
  const x = (step) => width * (step - first) / (last - first);
  const limitX = x(stepOf(limit));
  const limitOnRight = limitX > width / 2;

  return svg('svg', { width, height: BARS.height, role: 'img', 'aria-label': 'Histogram' },
    logTicks(first, last, width / 56).map((ns) => [
      rule(x(stepOf(ns)), BARS.top, x(stepOf(ns)), BARS.bottom + 4),
      x(stepOf(ns)) > 20 && x(stepOf(ns)) < width - 20 &&
        label(x(stepOf(ns)), BARS.height - 4, time(ns), 'middle')]),
    rule(0, BARS.bottom, width, BARS.bottom),
    [...bars].map(([step, calls]) => {
      const height = (BARS.bottom - BARS.top) * Math.log1p(calls) / tallest;
      return svg('rect', {
        class: isDeadline && limit && valueOf(step) >= limit ? 'over' : 'bar', x: x(step),
        y: BARS.bottom - height, width: Math.max(x(step + joined) - x(step) - 1, 1), height,
      }, tooltip(`${time(step ? valueOf(step) : 0)} to ${time(valueOf(step + joined))}: ` +
        `${counted(calls, 'call')}, ${percent(calls / hist.count)}`));
    }),
    limit && [rule(limitX, 0, limitX, BARS.bottom, 'limit'),
      label(limitX + (limitOnRight ? -5 : 5), 10, `${limitName} ${time(limit)}`,
        limitOnRight ? 'end' : 'start', 'limit')]);
}

function histogramCard(title, hist, limit = [0], isDeadline = false) {
  return hist.steps.length && html('div', { class: 'card' },
    html('div', { class: 'heading' }, html('h3', {}, title), html('span', { class: 'readout' },
      sentence([['min', hist.min], ['median', hist.p50], ['p99', hist.p99], ['max', hist.max]]
        .map(([name, ns]) => `${name} ${time(ns)}`)))),
    chart((width) => drawHistogram(hist, limit, isDeadline, width)));
}

function rowsTable(title, node, { rows, total }) {
  const bytes = (cell) => (node.hasBytes ? [cell] : []);
  return rows.length && html('div', {},
    table([title, 'Calls', 'Mean', 'Max', ...bytes('Bytes')], rows.map((row) => [
      row.name, count(row.count), time(row.mean), time(row.max),
      ...bytes(count(row.bytes))])),
    total > rows.length && note(`${count(rows.length)} of ${count(total)} rows are shown.`));
}

function nodeDetails(node) {
  const timed = node.duration.count;
  return [
    html('div', { class: 'columns' },
      histogramCard('Duration', node.duration, node.limit, true),
      histogramCard('On CPU', node.oncpu, node.limit, true),
      histogramCard('Time between calls', node.interval, [node.period, 'period']),
      histogramCard('Wake-up delay', node.wakeup)),
    note(sentence([
      timed ? `${counted(timed, 'timed call')}; both axes are logarithmic` : 'No call was timed',
      node.abandoned && `${count(node.abandoned)} left by a throw or a jump`,
      node.untimed && `${count(node.untimed)} untimed`,
      node.inFlight && `${count(node.inFlight)} in flight`,
      timed && node.offCpu && `off the CPU ${ratio(node.offCpu)} times a call`,
      node.overhead && `tracing adds about ${time(node.overhead)} to a call`])),
    html('div', { class: 'columns' },
      rowsTable('Key', node, node.keys), rowsTable('Client', node, node.clients)),
  ];
}

// Returns a function that shows a node. ONCHOICE hears of the user's own choice.
export function showHistograms(data, onChoice) {
  const body = html('div');
  const picker = html('select', {
    'aria-label': 'Callback', change: () => onChoice(data.nodes[picker.value]),
  }, data.ordered.map((node) =>
    html('option', { value: node.id }, '\u2003'.repeat(node.depth) + node.label)));
  showSection('histograms', html('p', {}, picker), body);
  return (node) => {
    picker.value = node.id;
    body.replaceChildren(...nodeDetails(node));
  };
}
