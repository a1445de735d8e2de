// Everything is built with these, which take text as text: no name is ever parsed as markup.
import { unbroken } from './units.js';

// A name such as "thread(25 ms)" that is too long for its line breaks before the number.
const wrappable = (text) => unbroken(text).split(/(?<=\w)(?=\(\d)/)
  .flatMap((part, index) => (index ? [document.createElement('wbr'), part] : part));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    const isProse = typeof child === 'string' && element instanceof HTMLElement;
    if (child) element.append(...(isProse ? wrappable(child) : [child]));
  }
  return element;
}

// Attributes that are functions become listeners. Children that are false, 0 or null are skipped.
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const note = (text) => html('p', { class: 'note' }, text);
export const tag = (text, tone = '') => html('span', { class: `tag ${tone}` }, text);
export const legend = (entries) => html('div', { class: 'legend' },
  entries.filter(Boolean).map(([kind, text]) => html('span', { class: kind }, html('i'), text)));

export const tile = (title, figure, detail, tone = '') => html('div', { class: `card ${tone}` },
  html('dt', { title }, title), html('dd', {}, html('b', {}, figure), html('small', {}, detail)));

export function showSection(id, ...children) {
  fill(document.getElementById(id), {}, children).hidden = false;
}

export function table(headings, rows, kind = '') {
  return html('div', { class: 'card flush' }, html('table', { class: kind },
    html('thead', {}, html('tr', {}, headings.map((text) => html('th', {}, text)))),
    html('tbody', {}, rows.map((row) => html('tr', {}, row.map((cell) => html('td', {}, cell)))))));
}

const cells = (contents) => contents.map((content) => html('span', {}, content));

// A narrow screen has no room for the head, so each cell also holds its heading.
export function foldList(kind, headings, folds) {
  const style = headings.map((text, index) => `--heading${index + 1}: "${text}"`).join('; ');
  return html('div', { class: `card flush list ${kind}`, style },
    html('div', { class: 'head' }, cells(headings)), folds);
}

// A row of a foldList. Its body is built when it is first opened.
export function fold(summary, build) {
  const details = html('details', {}, html('summary', {}, cells(summary)));
  details.addEventListener('toggle', () => fill(details, {}, [build()]), { once: true });
  return details;
}

// Hides the elements past the first LIMIT, and returns a button that shows them.
export function showMore(elements, limit, what) {
  const rest = elements.slice(limit);
  if (!rest.length) return null;
  for (const element of rest) element.hidden = true;
  const button = html('button', { type: 'button', class: 'more', click() {
    for (const element of rest) element.hidden = false;
    rest[0].querySelector('summary, [tabindex]')?.focus();
    button.remove();
  } }, `Show ${rest.length} more ${what}`);
  return button;
}

export function stackView(stack) {
  const frames = stack ?? ['[unknown stack]'];
  const list = html('ol', { class: 'stack', tabindex: 0 },
    frames.map((frame) => html('li', {}, frame)));
  const button = html('button', { type: 'button', 'aria-live': 'polite', async click() {
    try {
      await navigator.clipboard.writeText(`${frames.join('\n')}\n`);
      button.textContent = 'Copied';
    } catch { // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(list);
      button.textContent = document.execCommand('copy') ? 'Copied' : 'Selected';
    }
    setTimeout(() => { button.textContent = 'Copy'; }, 2000);
  } }, 'Copy');
  return html('div', { class: 'copyable' }, list, button);
}

// PARTS are [class, fraction of the whole width].
export const meter = (parts) => html('span', { class: 'meter' }, parts.map(([kind, fraction]) =>
  html('i', { class: kind, style: `width: ${(100 * Math.min(fraction, 1)).toFixed(2)}%` })));

// DRAW gets a width in pixels, now and whenever that changes or `redraw` is called.
export function chart(draw) {
  const element = html('div', { class: 'chart' });
  let width = 0;
  element.redraw = () => element.replaceChildren(draw(width));
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    element.redraw();
  })).observe(element);
  return element;
}

export const tooltip = (text) => svg('title', {}, text);
export const label = (x, y, text, anchor = 'start', kind = '') =>
  svg('text', { x, y, 'text-anchor': anchor, class: kind }, text);
// Centred on X, unless that would cut it off at an end of the chart.
export function axisLabel(x, y, text, width) {
  const half = 3.5 * text.length;
  return label(Math.min(Math.max(x, half), width - half), y, text, 'middle', 'axis');
}
export const rule = (x1, y1, x2, y2, kind = 'grid') => svg('line', { x1, y1, x2, y2, class: kind });
export const markSign = (x, y, text) =>
  svg('path', { class: 'mark', d: `M${x - 5} ${y}h10l-5 9z` }, tooltip(text));

// Calls the handler in KEYS for a key pressed with no modifier.
export const onKeys = (keys) => (event) => {
  if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key](event);
};
