// Zoom, search and measures for the graph that flame.c draws, alone or in the HTML report.
(() => {
  'use strict';
  const HINT = 'Click a frame to zoom. Keys: arrows, Enter, Escape, and / to search.';
  const NARROW_PIXELS = 24;
  const READABLE_PIXELS = 80;
  const HAIRLINE_PIXELS = 3;
  const graph = document.querySelector('svg.flame');
  const [bar, area, picker, field, next, reset, matched, leftOut, status] =
    ['.flame-bar', '.boxes', 'select', 'input', '.next', '.reset', 'output', 'span', 'p']
      .map((part) => graph.querySelector(part));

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
  let matches = [];

  const weight = (box) => box.weights[picker.value];
  const share = (amount, whole = all) =>
    `${Number((100 * amount / (weight(whole) || 1)).toFixed(2))}%`;

  function amountText(amount) {
    const { name } = picker.selectedOptions[0].dataset;
    if (name === 'calls') return `${amount.toLocaleString('en')} calls and findings`;
    if (name === 'samples') return `${amount.toLocaleString('en')} samples`;
    const [unit, size] = [['s', 1e9], ['ms', 1e6], ['µs', 1e3]].find(([, ns]) => amount >= ns) ??
      ['ns', 1];
    return `${Number((amount / size).toPrecision(3))}\u00a0${unit}`;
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
    const top = bar.offsetHeight + 4;
    bar.parentNode.setAttribute('height', top);
    area.setAttribute('y', top);
    graph.setAttribute('height', top + rows * rowHeight);
    reset.disabled = zoomed === all;
  }

  const isWithin = (box, outer) => Boolean(box) && (box === outer || isWithin(box.parent, outer));

  // A match inside a match is not counted again.
  const matchedIn = (box) => (box.matches ? weight(box)
    : box.children.reduce((total, child) => total + matchedIn(child), 0));

  // The first measure in which one of the boxes in LIST has a width.
  const measureOf = (list) =>
    [...picker.options].find(({ value }) => list.some((box) => box.weights[value]));

  function matchText() {
    if (!matches.length) return `No match${leftOut.textContent ? ' among those drawn' : ''}`;
    const found = `${matches.length.toLocaleString('en')} match${matches.length > 1 ? 'es' : ''}`;
    const [total, part] = [matchedIn(all), matchedIn(zoomed)];
    if (!total) {
      const other = measureOf(matches);
      const lack = picker.selectedOptions[0].dataset.name === 'calls' ? 'count' : 'time';
      return `${found}, with no ${lack} here${other ? `: see ${other.textContent}` : ''}`;
    }
    return `${found}: ${amountText(total)}, ${share(total)} of the whole graph` +
      (zoomed === all ? '' : `; ${amountText(part)}, ${share(part, zoomed)} of the zoomed part`);
  }

  function search() {
    const wanted = field.value.trim().toLowerCase();
    for (const box of boxes) {
      box.matches = wanted !== '' && box !== all && box.name.toLowerCase().includes(wanted);
      box.element.classList.toggle('match', box.matches);
    }
    matches = boxes.filter((box) => box.matches).sort((a, b) => weight(b) - weight(a));
    matched.textContent = wanted && matchText();
    next.disabled = !matches.length;
    graph.classList.remove('seeking');
  }

  // Widest first. It zooms no further than it takes to read the match.
  function goToMatch(step) {
    if (!matches.some(weight)) {
      if (!measureOf(matches)) return;
      picker.value = measureOf(matches).value;
      zoom(all);
    }
    const wide = matches.filter(weight);
    const at = graph.classList.contains('seeking') ? wide.indexOf(current) : -1;
    const box = wide.at(at < 0 ? Math.min(step, 0) : (at + step) % wide.length);
    const pixels = graph.getBoundingClientRect().width;
    let outer = box;
    while (outer.parent && pixels * weight(box) / weight(outer.parent) >= READABLE_PIXELS) {
      outer = outer.parent;
    }
    zoom(isWithin(box, zoomed) && zoomed.depth > outer.depth ? zoomed : outer);
    moveTo(box);
    graph.classList.add('seeking');
    status.textContent = `Match ${wide.indexOf(box) + 1} of ${matches.length}. ${describe(box)}`;
    box.element.scrollIntoView({ block: 'nearest' });
  }

  function moveTo(box) {
    current.element.classList.remove('current');
    current = box;
    current.element.classList.add('current');
    status.textContent = describe(box);
  }

  function zoom(box) {
    zoomed = box;
    search();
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
  picker.addEventListener('change', () => zoom(weight(zoomed) ? zoomed : all));
  field.addEventListener('input', search);
  field.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') goToMatch(event.shiftKey ? -1 : 1);
  });
  next.addEventListener('click', () => goToMatch(1));
  reset.addEventListener('click', () => zoom(all));
  new ResizeObserver(() => requestAnimationFrame(layOut)).observe(bar);
  layOut();
  status.textContent = weight(all) ? HINT : 'Nothing was timed.';
})();
