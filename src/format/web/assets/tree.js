// The folding tree of callbacks. Its selected row is the one that the histograms show.
import { html, meter, onKeys, showSection } from './dom.js';
import { count, percent, time } from './units.js';
import { showHistograms } from './histograms.js';

const timed = (of) => (node) => (node.duration.count ? of(node) : '–');

const shareOfRoot = ({ rootShare }) => [percent(rootShare), meter([['', rootShare]])];

function lateOf(node) {
  if (node.late) return html('span', { class: 'toned bad' }, count(node.late));
  return node.deadline ? '0' : '';
}

const treeColumns = (traced) => [
  ['Calls', (node) => count(node.count)],
  ['Median', timed((node) => time(node.duration.p50))],
  ['p99', timed((node) => time(node.duration.p99))],
  ['Max', timed((node) => time(node.duration.max))],
  traced && ['On CPU', timed((node) => percent(node.oncpuShare))],
  ['Mean load', timed((node) => (node.meanLoad ? percent(node.meanLoad) : ''))],
  traced && ['Late', lateOf],
  ['Share of root', timed(shareOfRoot)],
].filter(Boolean);

export function showTree(data) {
  if (!data.nodes.length) return;
  const columns = treeColumns(data.run.traced);
  const rows = new Map();
  const folded = new Set();
  const showNode = showHistograms(data, select);
  let selected = data.roots[0];

  function refresh() {
    for (const [node, row] of rows) {
      row.hidden = Boolean(node.up) && (folded.has(node.up) || rows.get(node.up).hidden);
      row.tabIndex = node === selected ? 0 : -1;
      row.setAttribute('aria-selected', node === selected);
      if (node.children.length) row.setAttribute('aria-expanded', !folded.has(node));
    }
  }

  function select(node) {
    selected = node;
    for (let above = node.up; above; above = above.up) folded.delete(above);
    refresh();
    showNode(node);
  }

  function goTo(node) {
    if (!node) return;
    select(node);
    rows.get(node).focus();
  }

  function toggle() {
    if (!folded.delete(selected)) folded.add(selected);
    refresh();
  }

  const visible = () => data.ordered.filter((node) => !rows.get(node).hidden);
  const step = (by) => goTo(visible()[visible().indexOf(selected) + by]);
  const isOpen = () => selected.children.length && !folded.has(selected);
  const keydown = onKeys({
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    ArrowLeft: () => (isOpen() ? toggle() : goTo(selected.up)),
    ArrowRight: () => (folded.has(selected) ? toggle() : goTo(selected.children[0])),
    Home: () => goTo(visible()[0]),
    End: () => goTo(visible().at(-1)),
    Enter: toggle,
    ' ': toggle,
  });

  for (const node of data.ordered) {
    const twist = html('span', { class: 'twist', 'aria-hidden': true });
    rows.set(node, html('tr', { 'aria-level': node.depth + 1, click(event) {
      goTo(node);
      if (event.target === twist) toggle();
    } },
    html('td', { style: `--depth: ${node.depth}` }, twist, node.name,
      node.owner,
      node.module && html('span', { class: 'muted' }, ` ${node.module}`)),
    columns.map(([, cell]) => html('td', {}, cell(node)))));
  }
  showSection('tree', html('div', { class: 'card flush' },
    html('table', { role: 'treegrid', 'aria-label': 'Callbacks', keydown },
      html('thead', {}, html('tr', {}, html('th', {}, 'Callback'),
        columns.map(([title]) => html('th', {}, title)))),
      html('tbody', {}, [...rows.values()]))));
  select(selected);
}
