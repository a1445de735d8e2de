// The recorded calls: late, slowest and in flight.
import { fold, foldList, html, legend, meter, note, showMore, showSection } from './dom.js';
import { stackView } from './dom.js';
import { count, greatest, moment, percent, sum, time } from './units.js';
import { culpritName, timeline } from './timeline.js';

const foldOfCall = new Map();

export function revealCall(call) {
  const details = foldOfCall.get(call);
  if (details.hidden) details.closest('section').querySelector('.more').click();
  details.open = true;
  details.scrollIntoView();
  details.firstChild.focus();
}

const titledStack = (title, frames) =>
  frames && html('div', {}, html('h3', {}, title), stackView(frames));

function hotSpotStacks(call) {
  const samples = sum(call.hotSpots, (spot) => spot.count);
  return call.hotSpots.map((spot) => titledStack(
    `${count(spot.count)} of ${count(samples)} samples` +
      (spot.usualShare < 0 ? '' : `; ${percent(spot.usualShare)} in calls on time`), spot.stack));
}

export function chainView(chain, title) {
  const linkView = (link) => html('li', {}, html('p', {}, link.sentence),
    html('div', { class: 'columns' }, titledStack('In the kernel', link.kernelStack),
      titledStack('Its stack', link.stack),
      titledStack('Where it ended the wait', link.wakeStack)));
  return html('div', {}, html('h3', {}, title), html('ol', {}, chain.map(linkView)));
}

function callBody(call, data, isLate) {
  const parts = [...call.breakdown].sort(([, a], [, b]) => b - a);
  return html('div', { class: 'body' },
    html('p', {}, html('b', {}, call.headline), ' ', call.explanation),
    isLate && html('p', { class: 'muted' }, call.advice),
    legend(parts.map(([cause, ns]) => [cause, `${cause} ${time(ns)}`])),
    timeline(call, data.events.marks),
    call.spansCut && note('The earliest events of this call were not kept.'),
    html('div', { class: 'columns' },
      titledStack(`Thread ${call.tid}${call.detail ? `, in ${call.detail}` : ''}`, call.stack),
      call.culprit && titledStack(`${culpritName(call.culprit)}, thread ` +
        `${call.culprit.tid} of process ${call.culprit.pid}`, call.culpritStack),
      hotSpotStacks(call)),
    (call.chain.length > 1 || call.chain[0]?.kernelStack) &&
      chainView(call.chain, 'Its wait, followed to the end'));
}

// Whoever woke a late call or had its core may be a bystander, so only the verdict names anyone.
const causeText = (call) => (call.kind ? [call.kind, call.blame].filter(Boolean).join(': ')
  : [call.cause, call.detail].filter(Boolean).join(' in '));

function callList(calls, data, isLate) {
  const longest = greatest(calls, (call) => call.duration) || 1;
  const folds = calls.map((call) => fold([
    moment(call.start), data.nodes[call.node].label, time(call.duration),
    meter(call.breakdown.map(([cause, ns]) => [cause, ns / longest])),
    [html('i', { class: `swatch ${call.cause}` }), causeText(call)],
  ], () => callBody(call, data, isLate)));
  calls.forEach((call, index) => foldOfCall.set(call, folds[index]));
  folds[0].open = isLate || !data.events.late.length;
  return [foldList('calls', ['At', 'Callback', 'Took', 'Breakdown', 'Cause'], folds),
    showMore(folds, isLate ? 8 : 3, 'calls')];
}

const openCall = (call, data) => html('div', { class: 'card' },
  html('h3', {}, `${data.nodes[call.node].label} has run for ${time(call.age)} on thread ` +
    `${call.tid}${call.waitingIn ? `, and is in ${call.waitingIn}` : ''}`),
  call.stack && stackView(call.stack));

export function showCalls(data) {
  const { late, slowest, open, missed } = data.events;
  if (open.length) {
    const cards = open.map((call) => openCall(call, data));
    showSection('open', html('div', { class: 'rows' }, cards), showMore(cards, 3, 'calls'));
  }
  if (late.length) {
    showSection('late', missed > late.length &&
      note(`The worst ${count(late.length)} of ${count(missed)} late calls and gaps.`),
    callList(late, data, true));
  }
  if (slowest.length) showSection('slowest', callList(slowest, data, false));
}
