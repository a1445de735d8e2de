// Zoom, search and measures for the graph that flame.c draws, alone or in the HTML report.
(() => {
  'use strict';
  const HINT = 'Click a frame to zoom. Keys: arrows, Enter, Escape, and / to search.';
  const NARROW_PIXELS = 24;
  const HAIRLINE_PIXELS = 3;
  const graph = document.querySelector('svg.flame');
  const [area, picker, field, reset, matched, status] =
    ['.boxes', 'select', 'input', 'button', 'output', 'p'].map((part) => graph.querySelector(part));

  function readBoxes() {
    const path = [];
    return [...area.querySelectorAll('.box')].map((element) => {
      const depth = Number(element.dataset.depth);
      const box = {
        element, depth, parent: path[depth - 1], children: [],
        name: element.querySelector('text').textContent,
        weights: element.dataset.weights.split(' ').map(Number),
      };
      box.parent?.children.push(box);
      path[depth] = box;
      return box;
    });
  }

  const boxes = readBoxes();
  const [all] = boxes;
  const boxOf = new Map(boxes.map((box) => [box.element, box]));
  const rowHeight = all.element.height.baseVal.value + 1;
  let zoomed = all;
  let current = all;

  const weight = (box) => box.weights[picker.value];
  const share = (amount) => `${Number((100 * amount / (weight(all) || 1)).toFixed(2))}%`;

  function amountText(amount) {
    const { name } = picker.selectedOptions[0].dataset;
    if (name === 'calls') return `${amount.toLocaleString('en')} calls and findings`;
    if (name === 'samples') return `${amount.toLocaleString('en')} samples`;
    const [unit, size] = [['s', 1e9], ['ms', 1e6], ['µs', 1e3]].find(([, ns]) => amount >= ns) ??
      ['ns', 1];
    return `${Number((amount / size).toPrecision(3))} ${unit}`;
  }

  const describe = (box) => `${box.name}: ${amountText(weight(box))}, ${share(weight(box))}`;

  function layOut() {
    const places = new Map();
    for (let box = zoomed; box; box = box.parent) places.set(box, { x: 0, width: 100 });
    const pixels = graph.getBoundingClientRect().width;
    let rows = 1;
    for (const box of boxes) {
      const { element } = box;
      const place = places.get(box);
      box.shown = Boolean(place);
      element.setAttribute('display', place ? 'inline' : 'none');
      if (!place) continue;
      rows = Math.max(rows, box.depth + 1);
      element.setAttribute('x', `${place.x.toFixed(4)}%`);
      element.setAttribute('width', `${place.width.toFixed(4)}%`);
      element.classList.toggle('outer', box.depth < zoomed.depth);
      element.classList.toggle('narrow', place.width * pixels / 100 < NARROW_PIXELS);
      element.classList.toggle('hairline', place.width * pixels / 100 < HAIRLINE_PIXELS);
      element.querySelector('title').textContent = describe(box);
      if (box.depth < zoomed.depth) continue;
      let { x } = place;
      for (const child of box.children.filter(weight)) {
        const width = 100 * weight(child) / weight(zoomed);
        places.set(child, { x, width });
        x += width;
      }
    }
    graph.setAttribute('height', area.y.baseVal.value + rows * rowHeight);
    reset.disabled = zoomed === all;
  }

  // A match inside a match is not counted again.
  function search() {
    const wanted = field.value.trim().toLowerCase();
    const covered = new Set();
    let total = 0;
    for (const box of boxes) {
      const matches = wanted !== '' && box !== all && box.name.toLowerCase().includes(wanted);
      box.element.classList.toggle('match', matches);
      if (matches && !covered.has(box.parent)) total += weight(box);
      if (matches || covered.has(box.parent)) covered.add(box);
    }
    matched.textContent = wanted && `Matched ${amountText(total)}, ${share(total)}`;
  }

  function moveTo(box) {
    current.element.classList.remove('current');
    current = box;
    current.element.classList.add('current');
    status.textContent = describe(box);
  }

  function zoom(box) {
    zoomed = box;
    layOut();
    moveTo(box);
  }

  function neighbour(step) {
    const row = boxes.filter((box) => box.shown && box.depth === current.depth);
    return row[row.indexOf(current) + step] ?? current;
  }

  function widestChild() {
    const shown = current.children.filter((box) => box.shown);
    return shown.sort((a, b) => weight(b) - weight(a))[0] ?? current;
  }

  const keys = {
    ArrowUp: () => moveTo(current.parent ?? current),
    ArrowDown: () => moveTo(widestChild()),
    ArrowLeft: () => moveTo(neighbour(-1)),
    ArrowRight: () => moveTo(neighbour(1)),
    Enter: () => zoom(current),
    Escape: () => zoom(all),
    '/': () => field.focus(),
  };

  function onBox(type, act) {
    area.addEventListener(type, (event) => {
      const box = boxOf.get(event.target.closest('.box'));
      if (box) act(box);
    });
  }

  onBox('click', zoom);
  onBox('mouseover', (box) => { status.textContent = describe(box); });
  area.addEventListener('focus', () => moveTo(current));
  area.addEventListener('keydown', (event) => {
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  picker.addEventListener('change', () => {
    zoom(weight(zoomed) ? zoomed : all);
    search();
  });
  field.addEventListener('input', search);
  reset.addEventListener('click', () => zoom(all));
  window.addEventListener('resize', layOut);
  layOut();
  status.textContent = weight(all) ? HINT : 'Nothing was timed.';
})();
