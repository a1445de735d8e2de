// The audio servers' graphs, and the worst of their glitches.
import { fold, foldList, html, meter, note, showMore, showSection, table, tag } from './dom.js';
import { count, counted, moment, percent, sentence, sum, time } from './units.js';
import { chainView } from './calls.js';
import { cycleTimeline } from './cycle.js';

const timeOf = (times, figure) => (times.count ? time(times[figure]) : '–');

function memberRow(member, { period }) {
  const { name, pid, wait, busy, blamed } = member;
  return [
    [name, member.driver && tag('driver'), member.async && tag('async')],
    html('span', { class: blamed ? 'toned bad' : '' }, count(blamed)),
    period && busy.count ? [percent(busy.p50 / period), meter([['', busy.p50 / period]])] : '–',
    timeOf(busy, 'p50'), timeOf(busy, 'p99'), timeOf(busy, 'max'),
    timeOf(wait, 'p50'), timeOf(wait, 'max'), pid ? `${pid}` : '–',
  ];
}

function graphCard(graph) {
  const nobodys = graph.xruns - sum(graph.members, (member) => member.blamed);
  return html('div', {},
    html('div', { class: 'heading' }, html('h3', {}, graph.label),
      html('span', { class: 'muted' }, sentence([graph.quantum, graph.pid && `pid ${graph.pid}`,
        `${counted(graph.xruns, 'xrun')} in ${counted(graph.cycles, 'cycle')}`]))),
    table(['Member', 'Xruns', 'Share of the period', 'Median', '99th', 'Longest', 'Median wait',
      'Longest wait', 'Pid'], graph.members.map((member) => memberRow(member, graph))),
    nobodys > 0 && note(`Not the fault of one member: ${counted(nobodys, 'xrun')}.`),
    graph.fromScheduler && note("The server's layout is unknown, so the members are threads."));
}

function glitchBody(glitch) {
  const { steps, stepCount } = glitch;
  return html('div', { class: 'body' }, html('p', {}, html('b', {}, glitch.headline)),
    glitch.advice && html('p', { class: 'muted' }, glitch.advice), cycleTimeline(glitch),
    steps.length < stepCount && note(`${count(steps.length)} of ${count(stepCount)} members.`),
    glitch.chain.length && chainView(glitch.chain, "The culprit's time, followed to the end"));
}

const glitchCause = ({ kind, blame, heard }) =>
  [[kind, blame].filter(Boolean).join(': '), !heard && tag('unheard')];

export function showGraphs({ graphs, glitches }) {
  if (!graphs.length) return;
  const cards = [...graphs].sort((a, b) => b.xruns - a.xruns).map(graphCard);
  showSection('graphs', html('div', { class: 'rows' }, cards), showMore(cards, 4, 'graphs'));
  if (!glitches.length) return;
  const xruns = sum(graphs, (graph) => graph.xruns);
  const folds = glitches.map((glitch) => fold([moment(glitch.at), graphs[glitch.graph].label,
    time(glitch.over), glitchCause(glitch)], () => glitchBody(glitch)));
  folds[0].open = true;
  showSection('glitches',
    xruns > glitches.length && note(`The worst ${count(glitches.length)} of ${count(xruns)}.`),
    foldList('glitches', ['At', 'Graph', 'Over by', 'Cause'], folds),
    showMore(folds, 8, 'glitches'));
}
