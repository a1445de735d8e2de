// The first screen: what was traced, what the verdict leaves unsaid, and the main figures.
import { html, showSection } from './dom.js';
import { count, counted, localTime, longTime, percent, ratio } from './units.js';
import { sentence, sum, time } from './units.js';

const statement = (tone, text, depth = 0) => html('p', { class: `${tone} depth${depth}` }, text);

function facts({ run }) {
  return sentence([
    run.pid && `pid ${run.pid}`, run.startedMs && localTime(run),
    run.elapsed && `traced for ${longTime(run.elapsed)}`, run.exited && 'the process exited',
  ]);
}

// Other tools' files record no causes, so they come without a verdict.
function importedAnswer({ run, roots }) {
  if (run.folded) {
    return [statement('plain', `${counted(run.samples, 'sample')} in ` +
      `${counted(run.sampledStacks, 'distinct stack')}.`),
    statement('plain', 'Folded stacks hold no calls or deadlines, only a flame graph.')];
  }
  const periodic = roots.filter((node) => node.period && node.count);
  const over = periodic.filter((node) => node.overPeriod);
  const answer = over.length
    ? statement('bad', `${counted(sum(over, (node) => node.overPeriod), 'call')} took a whole ` +
      'period or longer.')
    : statement('good', 'Every call of a periodic root was shorter than its period.');
  return [
    periodic.length ? answer : statement('plain', 'No root has a period to keep.'),
    ...over.map((node) => statement('bad', `${node.label}: ${count(node.overPeriod)} of ` +
      `${counted(node.count, 'call')}; the worst took ${time(node.duration.max)} of ` +
      `${time(node.period)}.`, 1)),
    statement('plain', "OBS's profiler records durations, not causes. To learn why a call was " +
      'slow, trace OBS with cbtrace --preset obs.'),
  ];
}

function cautions({ run }) {
  const losses = run.losses.map(([reason, events, meaning]) =>
    `Lost (${reason}): ${count(events)} ${meaning ?? 'events'}`);
  return [...losses, ...run.warnings].map((text) => statement('warning', text));
}

// The details of the worst group are enough at first sight.
function foldDetails(answer) {
  answer.querySelectorAll('.depth1:has(+ .depth2)').forEach((title, index) => {
    const group = html('details', index ? {} : { open: '' });
    title.replaceWith(group);
    group.append(html('summary', {}, title.textContent));
    while (group.nextElementSibling?.matches('.depth2')) group.append(group.nextElementSibling);
  });
}

const tile = (title, figure, detail, tone = '') => html('div', { class: `card ${tone}` },
  html('dt', { title }, title), html('dd', {}, html('b', {}, figure), html('small', {}, detail)));

function durationTile(title, [ns, share], { limit: [limit, name] }) {
  return tile(title, time(ns), limit && `${percent(share)} of the ${name}`, share > 1 ? 'bad' : '');
}

function longestTile(node) {
  const [[ns], [fromWakeup]] = [node.longest, node.fromWakeup];
  return fromWakeup > ns && time(fromWakeup) !== time(ns)
    ? durationTile('Longest, from wake-up', node.fromWakeup, node)
    : durationTile('Longest', node.longest, node);
}

function lateTile({ late, lateShare, gaps }) {
  return tile('Late', count(late), sentence([percent(lateShare), counted(gaps, 'gap')]),
    late || gaps ? 'bad' : 'good');
}

function findingsTile({ findings, roots, run }) {
  const own = findings.filter((group) => group.scope === 'callback');
  const [most] = [...own].sort((a, b) => b.count - a.count);
  return tile(roots.length > 1 ? 'Findings, all roots' : 'Findings',
    count(sum(own, (group) => group.count)),
    most ? `most: ${most.name}` : run.audit.join(', '), most ? 'warning' : 'good');
}

function tiles(data, node) {
  const { traced, elapsed, audit } = data.run;
  return html('dl', { class: 'tiles' },
    tile(`Calls of ${node.label}`, count(node.count),
      elapsed && `${ratio(node.rate)} a second`),
    durationTile('Median', node.median, node),
    durationTile('99th percentile', node.p99, node),
    longestTile(node),
    traced && node.deadline && lateTile(node), audit.length && findingsTile(data));
}

function graphTiles({ label, quantum, period, cycles, xruns, unheard, duration }) {
  const cycleTile = (title, ns) => duration.count &&
    durationTile(title, [ns, period && ns / period], { limit: [period, 'period'] });
  return html('dl', { class: 'tiles' },
    tile(`Xruns in ${label}`, count(xruns),
      sentence([`in ${counted(cycles, 'cycle')}`, unheard && `${count(unheard)} unheard`]),
      xruns > unheard ? 'bad' : xruns ? 'warning' : 'good'),
    period && tile('Period', time(period), quantum), cycleTile('Median cycle', duration.p50),
    cycleTile('99th percentile', duration.p99), cycleTile('Longest cycle', duration.max));
}

export function showOverview(data) {
  const answer = document.getElementById('answer');
  const [main] = data.roots;
  document.getElementById('facts').textContent = facts(data);
  if (!data.run.traced && !answer.children.length) answer.append(...importedAnswer(data));
  answer.append(...cautions(data));
  foldDetails(answer);
  const [graph] = [...data.graphs].sort((a, b) => b.xruns - a.xruns || b.cycles - a.cycles);
  showSection('verdict', graph && graphTiles(graph), main?.duration.count && tiles(data, main));
}
