// node tour.js SCENARIO FILE...: uses many pages as a person would, in one browser. It prints each
// one's result or fault. tests/e2e/test_pages.py makes the files.
import assert from 'node:assert/strict';
import { drawn, plain, unfold, visit, withBrowser } from './browser.js';

const textOf = async (locator) => plain(await locator.textContent());
const text = (page, selector) => textOf(page.locator(selector).first());
const texts = async (page, selector) => (await page.locator(selector).allTextContents()).map(plain);
const focused = (page) => page.evaluate(() => document.activeElement.closest('[id]').id);
const shown = (page, selector) => page.locator(`${selector}:visible`);
const box = (page, name) =>
  page.locator('.box').filter({ has: page.getByText(name, { exact: true }) });
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// WCAG's ratio, between what is painted at LOCATOR's right end and the CSS colour OTHER.
async function contrast(page, locator, other) {
  const picture = (await locator.screenshot()).toString('base64');
  return page.evaluate(async ([png, colour]) => {
    const bytes = Uint8Array.from(atob(png), (letter) => letter.charCodeAt(0));
    const image = await createImageBitmap(new Blob([bytes]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
    canvas.drawImage(image, 0, 0);
    const luminance = (rgb) => [0.2126, 0.7152, 0.0722]
      .reduce((total, part, i) => total + part * ((rgb[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
    const ratio = luminance(canvas.getImageData(image.width - 12, image.height / 2, 1, 1).data) /
      luminance(colour.match(/[\d.]+/g));
    return Math.max(ratio, 1 / ratio);
  }, [picture, other]);
}

const fillOf = (locator) => locator.evaluate((element) => getComputedStyle(element).fill);

const scenarios = {
  async flame(page) {
    const [mix, status] = [box(page, 'mix'), '.flame-bar p'];
    assert.equal(await mix.getAttribute('width'), '40.0000%');
    await mix.hover();
    assert.equal(await text(page, status), 'mix: 40 ms, 40%');
    assert.equal(await textOf(mix.locator('title')), 'mix: 40 ms, 40%');
    await mix.click();
    assert.equal(await mix.getAttribute('width'), '100.0000%');
    assert.equal(await box(page, 'log_line').getAttribute('display'), 'none');
    await page.getByText('Reset zoom').click();
    assert.equal(await box(page, 'log_line').getAttribute('display'), 'inline');

    await page.locator('.boxes').focus();
    await press(page, 'ArrowDown', 'ArrowDown', 'ArrowLeft', 'Enter');
    assert.equal(await box(page, 'log_line').getAttribute('width'), '100.0000%');
    await press(page, 'Escape', '/');
    await page.keyboard.type('WRITE');
    assert.equal(await page.locator('.match').count(), 2);
    assert.equal(await text(page, '.flame-bar output'), '2 matches: 5 ms, 5% of the whole graph');

    assert.equal(await box(page, '[alloc malloc]').getAttribute('display'), 'none');
    await page.getByLabel('Measure').selectOption('Count');
    assert.equal(await box(page, '[alloc malloc]').getAttribute('display'), 'inline');
  },

  async lateCalls(page) {
    const first = page.locator('#late details').first();
    assert.match(await text(page, '#answer p.bad'), /late|missed/);
    assert.equal(await shown(page, '#answer details').count(), 2);
    await page.locator('#answer summary', { hasText: 'by hog' }).click();
    assert.match(await page.locator('#answer').innerText(), /inversion.*preempted.*Advice/s);
    assert.match(await textOf(first.locator('.body')), /loader.*Bank::reload/s);
    assert.match(await textOf(first.locator('.span.culprit title')), /^loader .*, 17 ms$/);
    assert.match(await textOf(first.locator('.legend')), /^blocked 17 ms/);
    await first.getByLabel('Show the calls before it').uncheck();
    assert.equal(await first.locator('.span.call').count(), 2);
    await first.getByLabel('Show the calls before it').check();
    assert.equal(await first.locator('.span.call').count(), 3);

    await page.locator('#time circle.preempted').click();
    await page.locator('#late details[open] .span.preempted').waitFor();
    assert.match(await page.evaluate(() => document.activeElement.textContent), /preempted: hog/);
    assert.equal(await text(page, '#time .chart .mark title'), '0.520 s: xrun');
    await page.locator('#time .chart > svg').focus();
    await press(page, 'Home', 'ArrowRight');
    assert.match(await text(page, '#time .readout'),
      /^0.500 s to 1.000 s.*worst 18 ms · 2 late · mark: xrun$/);
    await page.reload();
    await page.locator('#late-2[open] .span.preempted').waitFor();
  },

  async treeAndFindings(page) {
    const rows = shown(page, '#tree tbody tr');
    await rows.first().locator('.twist').click();
    assert.equal(await rows.count(), 1);
    await press(page, 'ArrowRight', 'ArrowDown');
    assert.equal(await rows.count(), 2);
    assert.match(await text(page, '#histograms option:checked'), /mix$/);
    assert.match(await text(page, '#histograms .readout'), /median 400 µs/);
    await press(page, 'ArrowLeft', 'ArrowLeft');
    assert.equal(await rows.count(), 1);

    const malloc = page.locator('#findings .list > details', { hasText: 'malloc' });
    await malloc.locator('summary').focus();
    await press(page, 'Enter');
    assert.match(await malloc.locator('.stack').textContent(), /malloc.*grow.*mix.*main/);
    assert.deepEqual((await malloc.locator('summary').first().locator('> span').allTextContents())
      .slice(1, 3), ['300', '3']);
    assert.match(await text(page, '#machine'), /SCHED_FIFO.*6\.1\.0-rt/);
  },

  async themes(page) {
    const light = await background(page);
    await page.emulateMedia({ colorScheme: 'dark' });
    assert.notEqual(await background(page), light);
    await page.locator('#theme').click();
    assert.equal(await background(page), light);
    await page.setViewportSize({ width: 400, height: 800 });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= 400);
  },

  // What shows without scrolling.
  async firstScreen(page) {
    return JSON.parse(plain(JSON.stringify(await page.evaluate(() => {
      const all = (selector) => [...document.querySelectorAll(selector)]
        .filter((element) => element.getBoundingClientRect().bottom <= innerHeight);
      const parts = (element, selector) =>
        [...element.querySelectorAll(selector)].map((part) => part.textContent);
      return {
        lines: all('header p, #answer p, #answer summary').map((line) => line.textContent),
        tiles: all('.tiles > *').map((tile) => parts(tile, 'dt, b, small')),
        stages: all('.pipeline tbody tr').map((row) => [row.firstChild.firstChild.data,
          ...parts(row, 'td + td'), ...parts(row, '.aside')]),
        charts: parts(document, '#time h3'),
      };
    }))));
  },

  async lateBars(page) {
    const chart = page.locator('#time .chart > svg');
    await drawn(page);
    await chart.scrollIntoViewIfNeeded();
    const [bar, deadline, dot] = await Promise.all(['path.late', 'line.limit', '.dot.wakeup']
      .map((part) => chart.locator(part).boundingBox()));
    assert(bar.y < deadline.y && Math.abs(bar.y - dot.y - dot.height / 2) < 1);

    const scrolled = await page.evaluate(() => scrollY);
    async function opensAndReturns(open, id) {
      await open();
      await page.waitForFunction((name) => {
        const details = document.getElementById(name);
        return details.open && details.getBoundingClientRect().top < 100;
      }, id);
      assert.equal(await focused(page), id);
      await page.goBack();
      await page.waitForFunction((y) => scrollY === y, scrolled);
      assert.equal(await focused(page), 'time-0');
    }
    for (const y of [bar.y + 12, bar.y + bar.height - 2]) {
      await opensAndReturns(() => page.mouse.click(bar.x + 2, y), 'late-1');
    }
    await opensAndReturns(() => press(page, 'Home', 'PageDown', 'Enter'), 'late-1');
    await opensAndReturns(() => chart.locator('.dot.gap').click(), 'gaps-1');
    await press(page, 'Home', 'PageDown');
    assert.match(await text(page, '#time .readout'), /worst 15 ms · 1 late$/);
    await press(page, 'PageDown', 'Enter');
    assert.match(await text(page, '#time .readout'), /worst over 10 ms · 1 late, not kept$/);
    assert.equal(await focused(page), 'time-0');
  },

  async gaps(page) {
    assert.deepEqual(await texts(page, '#late summary > :nth-child(3)'), ['15 ms']);
    assert.deepEqual(await texts(page, '#gaps summary > :nth-child(3)'), ['30 ms']);
    assert.equal(await text(page, '#late > .note'), 'The worst 1 of 2 late calls.');
  },

  async copy(page) {
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await unfold(page);
    assert.equal(await page.locator('.stack + button').count(),
      await page.locator('.stack').count());
    const copied = async (selector) => {
      await page.locator(`${selector} .stack + button`).first().click();
      await page.locator(selector).getByText('Copied').waitFor();
      return page.evaluate(() => navigator.clipboard.readText());
    };
    assert.match(await copied('#late'),
      /^.*pthread_mutex_lock.*\n.*mix.*\n.*process.*\n.*main.*\n$/);
    await page.evaluate(() => { navigator.clipboard.writeText = null; });
    assert.match(await copied('#findings'), /^.*write.*\n.*flush/);
  },

  async phone(page) {
    await page.setViewportSize({ width: 390, height: 800 });
    await unfold(page);
    await drawn(page);
    assert.deepEqual(await page.evaluate(() => {
      const faults = [];
      const all = (selector, within = document) =>
        [...within.querySelectorAll(selector)].filter((element) => element.checkVisibility());
      const edges = (thing) => thing.getBoundingClientRect();
      const check = (ok, what, element) => ok || faults.push(`${what}: ${element.textContent}`);
      const onScreen = (element) => edges(element).left >= 0 && edges(element).right <= 390;

      for (const card of all('.card.flush')) card.scrollLeft = card.scrollWidth;
      for (const element of all('main, td:first-child, td:last-child, .list summary > *, ' +
        '.flame-bar :is(input, select, button)')) check(onScreen(element), 'cut off', element);
      for (const chart of all('.chart > svg:has(.axis)')) {
        const labels = all('.axis', chart);
        check(labels.length > 1 && labels.every(onScreen) && labels.slice(1).every((label, i) =>
          edges(label).left > edges(labels[i]).right), 'axis', chart);
      }
      for (const element of all('main :not(svg, svg *)')) {
        for (const node of [...element.childNodes].filter((child) => child.data)) {
          for (const match of node.data.matchAll(/\b\d[\d.,]*(%|\s[nµm]?s\b|\b)/g)) {
            const range = new Range();
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            check(edges(range).height < 1.8 * parseFloat(getComputedStyle(element).fontSize),
              `${match[0]} is broken`, element);
          }
        }
      }
      return faults;
    }), []);
    if (await page.locator('#flame').isHidden()) return;
    await page.getByLabel('Search frames').fill('write');
    assert((await page.getByLabel('Search frames').boundingBox()).width > 150);
    await page.waitForFunction(() => {
      const [said, bar, first] = ['output', 'foreignObject', '.box rect']
        .map((part) => document.querySelector(`.flame ${part}`).getBoundingClientRect());
      return said.width && said.right <= 390 && said.bottom <= bar.bottom &&
        bar.bottom <= first.top;
    });
  },

  async darkFlame(page) {
    await page.emulateMedia({ colorScheme: 'dark' });
    await page.locator('.boxes').focus();
    await press(page, 'ArrowDown', 'ArrowDown', 'Enter');
    for (const name of ['all', 'process', 'mix']) {
      const [rect, label] = ['rect', 'text'].map((part) => box(page, name).locator(part));
      assert(await contrast(page, rect, await fillOf(label)) > 4.5, `the label of ${name}`);
    }
    const cursor = box(page, 'mix').locator('rect');
    assert(await contrast(page, cursor, await cursor.getAttribute('fill')
      .then((hex) => hex.match(/\w\w/g).map((part) => parseInt(part, 16)).join())) > 3);
    assert.equal(await cursor.evaluate((rect) => getComputedStyle(rect).stroke),
      'rgb(255, 255, 255)');
  },

  async flameSearch(page) {
    const field = page.getByLabel('Search frames');
    const found = (words) => field.fill(words).then(() => text(page, '.flame-bar output'));
    assert.equal(await found('reverb'), 'No match');
    assert(await page.getByText('Next match').isDisabled());

    await box(page, 'mix').click();
    assert.equal(await found('write'),
      '2 matches: 5 ms, 5% of the whole graph; 0 ns, 0% of the zoomed part');
    for (const [key, name] of [['Enter', 'write'], ['Enter', '[syscall write(eventfd)]'],
      ['Shift+Enter', 'write']]) {
      await field.press(key);
      assert.equal(await text(page, '.current text'), name);
      const place = await page.locator('.current rect').boundingBox();
      assert(place.width >= 80 && place.y >= 0 && place.y + place.height <= 901);
    }
    assert.match(await text(page, '.flame-bar output'), /5 ms, 100% of the zoomed part$/);

    assert.equal(await found('grow'), '1 match, with no time here: see Count');
    await page.getByText('Next match').click();
    assert.equal(await text(page, '.flame option:checked'), 'Count');
    assert.match(await text(page, '.flame-bar p'), /^Match 1 of 1. grow: 300 calls/);
  },

  async extras(page) {
    assert.deepEqual(await texts(page, '#marks td'), ['0.520 s', 'xrun']);
    assert.match(await text(page, '#open .card'),
      /^process has run for 250 ms on thread 101, and is in read.*load_sample/);
    assert.match(await text(page, '#answer'), /Lost \(made_up\): 7 events.*The disk was full/s);
    assert.deepEqual(await texts(page, '#histograms td'),
      ['64', '58', '500 µs', '500 µs', '128', '40', '1 ms', '1 ms']);
  },
};

const words = process.argv.slice(2);
console.log(JSON.stringify(await withBrowser(async (browser) => {
  const outcomes = [];
  for (let i = 0; i < words.length; i += 2) {
    outcomes.push(await visit(browser, words[i + 1], scenarios[words[i]])
      .then((result) => ({ result }), (error) => ({ fault: error.message })));
  }
  return outcomes;
})));
