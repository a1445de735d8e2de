// One recorded call on a time axis: its thread's spans, its deadline and its culprit.
import { axisLabel, chart, html, label, markSign, rule, svg, tooltip } from './dom.js';
import { greatest, ticks, time } from './units.js';

const LANES = { left: 84, top: 18, row: 20, axis: 22, narrow: 500 };
const LANE_KINDS = [
  ['callbacks', ['call']], ['kernel', ['syscall', 'fault']],
  ['not running', ['wakeup', 'blocked', 'preempted']], ['interrupts', ['irq']],
  ['gap', ['gap']], ['other thread', ['culprit']],
];

export const culpritName = (thread) => `${thread.comm ?? 'thread'} (${[
  thread.policy, thread.priority > 0 && thread.priority].filter(Boolean).join(' ') || thread.tid})`;

const endOf = (span) => span.start + span.duration;

function spansOf(call) {
  const whole = { start: call.start, duration: call.duration };
  const episode = call.episode ? { start: call.episodeStart, duration: call.episode } : whole;
  return [
    ...call.spans,
    call.cause === 'gap' && { ...whole, kind: 'gap', name: call.detail },
    call.culprit && { ...episode, kind: 'culprit', name: culpritName(call.culprit) },
  ].filter(Boolean).sort((a, b) => a.start - b.start || b.duration - a.duration);
}

// Rows of spans that do not overlap, so that a nested call lies under its parent.
function rowsOf(spans) {
  return LANE_KINDS.flatMap(([title, kinds]) => {
    const rows = [];
    for (const span of spans.filter(({ kind }) => kinds.includes(kind))) {
      const row = rows.find((other) => endOf(other.spans.at(-1)) <= span.start);
      if (row) row.spans.push(span);
      else rows.push({ title: rows.length ? '' : title, spans: [span] });
    }
    return rows;
  });
}

function spanBox(span, x, y) {
  const named = ['call', 'syscall', 'culprit'].includes(span.kind);
  const name = [!named && span.kind, span.name].filter(Boolean).join(': ');
  const width = Math.max(x(endOf(span)) - x(span.start), 1.5);
  const height = LANES.row - 2;
  return svg('svg', { class: `span ${span.kind}`, x: x(span.start), y, width, height },
    tooltip(`${name}, ${time(span.duration)}`),
    svg('rect', { width: '100%', height: '100%', rx: 2 }),
    width > 30 && label(4, 13, `${name}, ${time(span.duration)}`));
}

function drawTimeline(call, spans, marks, from, width) {
  const due = call.start + call.deadline;
  const showsDue = call.deadline && call.cause !== 'gap' && call.deadline < 4 * call.duration;
  const last = Math.max(endOf(call), showsDue ? due : 0, greatest(spans, endOf));
  const margin = (last - from) / 100 + 1;
  const [low, high] = [from - margin, last + margin];
  const left = width < LANES.narrow ? 0 : LANES.left;
  const x = (ns) => left + (width - left) * Math.max(ns - low, 0) / (high - low);
  // Without room beside them, the lanes' titles get rows of their own.
  const rows = rowsOf(spans.filter((span) => endOf(span) >= low)).flatMap((row) =>
    (left || !row.title ? [row] : [{ ...row, spans: [] }, { ...row, title: '' }]));
  const bottom = LANES.top + Math.max(rows.length, 1) * LANES.row;

  return svg('svg', { width, height: bottom + LANES.axis, role: 'img', 'aria-label': 'Timeline' },
    svg('rect', { class: 'window', x: x(call.start), y: 0, height: bottom,
      width: x(endOf(call)) - x(call.start) }),
    ticks(low - call.start, high - call.start, Math.min((width - left) / 58, 12)).map((ns) => {
      const at = x(call.start + ns);
      return [rule(at, LANES.top, at, bottom + 4),
        axisLabel(at, bottom + 16, ns ? time(ns) : '0', width)];
    }),
    rows.map((row, index) => {
      const y = LANES.top + index * LANES.row;
      return [label(0, y + 13, row.title), row.spans.map((span) => spanBox(span, x, y))];
    }),
    showsDue && [rule(x(due), 0, x(due), bottom, 'limit'),
      label(Math.max(x(due) - 5, 50), 12, 'deadline', 'end', 'limit')],
    marks.filter((mark) => mark.at >= low && mark.at <= high)
      .map((mark) => markSign(x(mark.at), 4, mark.text)));
}

export function timeline(call, marks) {
  const spans = spansOf(call);
  const earliest = Math.min(call.start, spans[0]?.start ?? Infinity);
  const before = html('input', { type: 'checkbox' });
  const view = chart((width) =>
    drawTimeline(call, spans, marks, before.checked ? earliest : call.start, width));
  before.checked = call.start - earliest < 2 * call.duration;
  before.addEventListener('change', view.redraw);
  return [view, earliest < call.start &&
    html('label', { class: 'note' }, before, ' Show the calls before it')];
}
