// The first screen: what was traced, what the verdict leaves unsaid, and the main figures.
import { html, showSection, tile } from './dom.js';
import { count, counted, greatest, localTime, longTime, percent, ratio } from './units.js';
import { sentence, sum, time, unbroken } from './units.js';
import { pipelineCards } from './pipelines.js';

const statement = (tone, text, depth = 0) => html('p', { class: `${tone} depth${depth}` }, text);

function facts({ run }) {
  return sentence([
    run.pid && `pid ${run.pid}`, run.startedMs && localTime(run),
    run.elapsed && `traced for ${longTime(run.elapsed)}`, run.exited && 'the process exited',
  ]);
}

function blindSpots({ run: { traced, passive, unaudited } }) {
  return traced ? [
    passive && 'No probe was placed, so no callback inside a cycle was seen.',
    unaudited && `Not audited: ${unaudited}${passive ? '' : ' (--audit all)'}.`,
  ].filter(Boolean).join(' ') : '';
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

function loadTile({ kind, meanLoad, worstLoad, budget }) {
  const worst = kind === 'scope' && worstLoad > 1 ? `at worst, ${ratio(worstLoad)} times`
    : `${percent(worstLoad)} at worst, of`;
  return budget ? tile('Mean load', percent(meanLoad), `${worst} ${budget}`)
    : meanLoad && tile('Mean load', percent(meanLoad), 'of the time');
}

// A deadline counts from the wake-up, which only the recorded calls include.
function worstTile({ duration: { max }, limit: [limit], recorded }) {
  const whole = Math.max(max, greatest(recorded, (call) => call.duration));
  return tile('Worst', time(max), time(whole) !== time(max) && `${time(whole)} from the wake-up`,
    limit && whole > limit ? 'bad' : '');
}

const ofAll = (title, { roots }) => (roots.length > 1 ? `${title}, all callbacks` : title);

function lateTile(data) {
  const { lateCount, judgedCount, gapCount } = data.events;
  return tile(ofAll('Late', data), count(lateCount),
    sentence([`of ${counted(judgedCount, 'call')}`, counted(gapCount, 'gap')]),
    lateCount || gapCount ? 'bad' : 'good');
}

function findingsTile(data) {
  const { audited, unaudited, findingsLost } = data.run;
  const own = data.findings.filter((group) => group.scope === 'callback');
  const [most] = [...own].sort((a, b) => b.count - a.count);
  const tone = unaudited || findingsLost ? '' : 'good';
  return tile(ofAll('Findings', data), count(sum(own, (group) => group.count)),
    most ? `most: ${most.name}${most.kind === 'fault' ? ' page faults' : ''}` : `among ${audited}`,
    most ? 'warning' : tone);
}

function callbackTiles(data, node) {
  const { traced, elapsed, audited } = data.run;
  const noun = { cycle: 'Cycles', thread: 'Bursts' }[node.kind] ?? 'Calls';
  return html('dl', { class: 'tiles' },
    tile(`${noun} of ${node.label}`, count(node.count),
      elapsed && node.count > 1 && `${ratio(node.rate)} a second`),
    loadTile(node), tile('Median', time(node.duration.p50)),
    tile('99th percentile', time(node.duration.p99)), worstTile(node),
    // A pipeline counts frames instead.
    traced && node.deadline && !data.pipelines.length && lateTile(data),
    audited && findingsTile(data));
}

function graphTiles({ label, quantum, period, cycles, xruns, unheard, duration }) {
  const cycleTile = (title, ns) => duration.count && tile(title, time(ns),
    period && `${percent(ns / period)} of the period`, period && ns > period ? 'bad' : '');
  return html('dl', { class: 'tiles' },
    tile(`Xruns in ${label}`, count(xruns),
      sentence([`in ${counted(cycles, 'cycle')}`, unheard && `${count(unheard)} unheard`]),
      xruns > unheard ? 'bad' : xruns ? 'warning' : 'good'),
    period && tile('Period', time(period), quantum), cycleTile('Median cycle', duration.p50),
    cycleTile('99th percentile', duration.p99), cycleTile('Longest cycle', duration.max));
}

export function showOverview(data) {
  const answer = document.getElementById('answer');
  const [main] = data.callbacks;
  document.getElementById('facts').textContent = unbroken(facts(data));
  document.getElementById('unseen').textContent = blindSpots(data);
  for (const line of answer.children) line.textContent = unbroken(line.textContent);
  if (!data.run.traced && !answer.children.length) answer.append(...importedAnswer(data));
  answer.append(...cautions(data));
  foldDetails(answer);
  const [graph] = [...data.graphs].sort((a, b) => b.xruns - a.xruns || b.cycles - a.cycles);
  showSection('verdict', pipelineCards(data), graph && graphTiles(graph),
    main?.duration.count && callbackTiles(data, main));
}
