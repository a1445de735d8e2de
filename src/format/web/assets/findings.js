// What the callbacks did that a real-time thread should not, by what and then by stack.
import { fold, foldList, html, note, showMore, showSection, stackView, tag } from './dom.js';
import { count, counted, ratio, time } from './units.js';

const SCOPE_TAGS = { between: 'between callbacks', framework: "the framework's own" };

// Blocking is what a thread is meant to do between callbacks.
function figures(finding, scope) {
  const tone = scope === 'between' ? '' : 'toned bad';
  return [
    count(finding.count), finding.perCall ? ratio(finding.perCall) : '',
    finding.blocked ? html('span', { class: tone }, count(finding.blocked)) : '–',
    finding.errors ? count(finding.errors) : '–',
    finding.time ? time(finding.time) : '–', finding.max ? time(finding.max) : '–',
  ];
}

function stackFold(finding, scope, data) {
  const node = data.nodes[finding.node];
  return fold([
    [finding.caller, node && html('span', { class: 'muted' }, ` in ${node.label}`)],
    ...figures(finding, scope),
  ], () => html('div', { class: 'body' }, stackView(finding.stack)));
}

function groupFold(group, data) {
  const unlisted = group.stackCount - group.stacks.length;
  return fold([
    [group.name, tag(group.kind), SCOPE_TAGS[group.scope] && tag(SCOPE_TAGS[group.scope])],
    ...figures(group, group.scope),
  ], () => {
    const folds = group.stacks.map((finding) => stackFold(finding, group.scope, data));
    if (folds.length) folds[0].open = true;
    return [folds, unlisted &&
      note(`The totals include ${counted(unlisted, 'more stack')}; a capture has them all.`)];
  });
}

export function showFindings(data) {
  const { audited: kinds, traced } = data.run;
  const audited = kinds ? `Audited: ${kinds}.` : 'Nothing was audited.';
  const folds = data.findings.map((group) => groupFold(group, data));
  if (!traced) return;
  if (!folds.length) {
    showSection('findings', html('div', { class: 'card' }, kinds && 'None. ', audited));
    return;
  }
  folds[0].open = data.findings[0].scope === 'callback';
  showSection('findings',
    foldList('', ['What', 'Count', 'Per root call', 'Blocked', 'Errors', 'Time', 'Longest'], folds),
    showMore(folds, 20, 'kinds'), note(`${audited} Stacks are innermost first.`));
}
