// Draws the page from the data that data.c wrote into it.
import { html } from './dom.js';
import { showCalls } from './calls.js';
import { showFindings } from './findings.js';
import { showGraphs } from './graphs.js';
import { showMachine } from './machine.js';
import { showOverview } from './overview.js';
import { showMarks, showTimeCharts } from './time_chart.js';
import { showTree } from './tree.js';

// The root most worth a look: the one that missed most, then the one nearest to its deadline.
function byUrgency(a, b) {
  return b.late + b.gaps - a.late - a.gaps || b.worstLoad - a.worstLoad ||
    b.duration.sum - a.duration.sum;
}

// Adds each node's relatives and recorded calls, `roots` (by urgency), `callbacks` (the roots that
// are not a pipeline's stages) and `ordered` (as in the tree).
function linkNodes(data) {
  for (const node of data.nodes) {
    node.children = [];
    node.recorded = [];
    node.up = data.nodes[node.parent];
    node.up?.children.push(node);
    node.depth = node.up ? node.up.depth + 1 : 0;
  }
  for (const call of [...data.events.late, ...data.events.slowest]) {
    if (call.cause !== 'gap') data.nodes[call.node].recorded.push(call);
  }
  const roots = data.nodes.filter((node) => !node.up).sort(byUrgency);
  const withDescendants = (node) => [node, ...node.children.flatMap(withDescendants)];
  const callbacks = roots.filter((node) => node.kind !== 'stage');
  return { ...data, roots, callbacks, ordered: roots.flatMap(withDescendants) };
}

function showNavigation() {
  const themes = ['auto', 'light', 'dark'];
  const { dataset } = document.documentElement;
  for (const section of document.querySelectorAll('section:not([hidden])')) {
    const title = section.ariaLabel ?? section.querySelector('h2').textContent;
    document.getElementById('links').append(html('a', { href: `#${section.id}` }, title));
  }
  document.getElementById('theme').addEventListener('click', (event) => {
    dataset.theme = themes[(themes.indexOf(dataset.theme ?? 'auto') + 1) % themes.length];
    event.target.textContent = `Theme: ${dataset.theme}`;
  });
}

const report = linkNodes(JSON.parse(document.getElementById('data').textContent));
[showOverview, showGraphs, showTimeCharts, showCalls, showMarks, showTree, showFindings,
  showMachine].forEach((show) => show(report));
// A graph's members have no stacks to weigh.
document.getElementById('flame').hidden = report.graphs.length > 0 && !report.nodes.length;
showNavigation();
