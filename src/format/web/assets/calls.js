// The recorded calls: late, slowest and in flight, and the gaps between calls.
import { fold, foldList, html, legend, meter, note, showMore, showSection } from './dom.js';
import { stackView } from './dom.js';
import { count, counted, greatest, moment, percent, sum, time } from './units.js';
import { culpritName, timeline } from './timeline.js';

const foldOfCall = new Map();

function openFold(details) {
  if (details.hidden) details.closest('section').querySelector('.more').click();
  details.open = true;
  details.firstChild.focus({ preventScroll: true });
  // Once its body is there, the page is long enough to bring it to the top.
  requestAnimationFrame(() => details.scrollIntoView());
}

// A step in the browser's history, so that Back returns to the element ORIGIN.
export function revealCall(call, origin) {
  const details = foldOfCall.get(call);
  history.replaceState({ focus: origin.id }, '');
  history.pushState(null, '', `#${details.id}`);
  openFold(details);
}

function followAddress() {
  const details = document.getElementById(location.hash.slice(1));
  const origin = history.state && document.getElementById(history.state.focus);
  if (origin) origin.focus({ preventScroll: true });
  else if (details?.matches('details')) openFold(details);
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

function callList(section, calls, data) {
  const isLate = section !== 'slowest';
  const longest = greatest(calls, (call) => call.duration) || 1;
  const folds = calls.map((call) => fold([
    moment(call.start), data.nodes[call.node].label, time(call.duration),
    meter(call.breakdown.map(([cause, ns]) => [cause, ns / longest])),
    [html('i', { class: `swatch ${call.cause}` }), causeText(call)],
  ], () => callBody(call, data, isLate)));
  calls.forEach((call, index) => {
    folds[index].id = `${section}-${index + 1}`;
    foldOfCall.set(call, folds[index]);
  });
  folds[0].open = isLate || !data.events.late.length;
  const [length, noun] = section === 'gaps' ? ['Lasted', 'gaps'] : ['Took', 'calls'];
  return [foldList('calls', ['At', 'Callback', length, 'Breakdown', 'Cause'], folds),
    showMore(folds, isLate ? 8 : 3, noun)];
}

function showMisses(section, calls, total, noun, data) {
  if (!calls.length) return;
  showSection(section,
    section === 'gaps' && note('In a gap, a call was due and did not begin.'),
    total > calls.length && note(`The worst ${count(calls.length)} of ${counted(total, noun)}.`),
    callList(section, calls, data));
}

const openCall = (call, data) => html('div', { class: 'card' },
  html('h3', {}, `${data.nodes[call.node].label} has run for ${time(call.age)} on thread ` +
    `${call.tid}${call.waitingIn ? `, and is in ${call.waitingIn}` : ''}`),
  call.stack && stackView(call.stack));

export function showCalls(data) {
  const { late, slowest, open, lateCount, gapCount } = data.events;
  if (open.length) {
    const cards = open.map((call) => openCall(call, data));
    showSection('open', html('div', { class: 'rows' }, cards), showMore(cards, 3, 'calls'));
  }
  showMisses('late', late.filter((call) => call.cause !== 'gap'), lateCount, 'late call', data);
  showMisses('gaps', late.filter((call) => call.cause === 'gap'), gapCount, 'gap', data);
  if (slowest.length) {
    showSection('slowest', lateCount && note('Late calls are not among these.'),
      callList('slowest', slowest, data));
  }
  window.addEventListener('popstate', followAddress);
  followAddress();
}
