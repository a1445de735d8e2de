// node scenarios.js NAME FILE: uses a page as a person would. tests/e2e/test_pages.py makes FILE.
import assert from 'node:assert/strict';
import { withPage } from './browser.js';

const text = (page, selector) => page.locator(selector).first().textContent();
const shown = (page, selector) => page.locator(`${selector}:visible`);
const box = (page, name) =>
  page.locator('.box').filter({ has: page.getByText(name, { exact: true }) });
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

const scenarios = {
  async flame(page) {
    const [mix, status] = [box(page, 'mix'), '.flame-bar p'];
    assert.equal(await mix.getAttribute('width'), '40.0000%');
    await mix.hover();
    assert.equal(await text(page, status), 'mix: 40 ms, 40%');
    assert.equal(await mix.locator('title').textContent(), 'mix: 40 ms, 40%');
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
    assert.equal(await text(page, '.flame-bar output'), 'Matched 5 ms, 5%');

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
    assert.match(await first.locator('.body').textContent(), /loader.*Bank::reload/s);
    assert.match(await first.locator('.span.culprit title').textContent(), /^loader .*, 17 ms$/);
    assert.match(await first.locator('.legend').textContent(), /^blocked 17 ms/);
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
    assert.match(await text(page, '#time .readout'), /^0.500 s to 1.000 s.*worst 18 ms · 2 late$/);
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

  async glitches(page) {
    const first = page.locator('#glitches details').first();
    const track = (name) => first.locator('.track', { hasText: name });
    const boxOf = (name, part) => track(name).locator(part).boundingBox();
    assert.equal(await page.locator('#flame').isVisible(), false);
    for (const [width, colorScheme] of [[1240, 'light'], [390, 'dark']]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      await page.waitForFunction(() => {
        const cycle = document.querySelector('.cycle');
        return cycle?.clientWidth === cycle?.parentNode.clientWidth && cycle;
      });
      assert(await page.evaluate(() => document.documentElement.scrollWidth) <= width);
      assert.deepEqual(await first.locator('.track .name').allTextContents(),
        ['system', 'synth', 'meter', 'reverb (at fault)', 'limiter']);
      assert.equal(await first.locator('.wake').count(), 4);
      const [work, usual] = [await boxOf('reverb', '.work'), await boxOf('reverb', '.usual')];
      assert(Math.abs(work.width / usual.width - 7.5) < 0.1 && work.x === usual.x);
      const deadline = await first.locator('line.limit').boundingBox();
      const victim = await boxOf('limiter', '.work');
      assert(victim.x < deadline.x + 1 && deadline.x < victim.x + victim.width);
      assert(victim.x + victim.width <= width);
    }
    await page.locator('#glitches summary').nth(1).click();
    await page.locator('#glitches .track.bad', { hasText: 'took 6 ms, usually 1 ms' }).waitFor();
    assert.match(await first.textContent(), /followed to the end.*rebuild_filter/);
    assert.deepEqual((await page.locator('#graphs tr', { hasText: 'reverb' }).locator('td')
      .allTextContents()).slice(0, 6), ['reverb', '2', '10%', '1 ms', '1 ms', '7.5 ms']);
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

  // Opens all that folds, and says what the page then holds.
  async survey(page) {
    for (let level = 0; level < 2; level++) {
      await page.evaluate(() => new Promise((resolve) => {
        for (const details of document.querySelectorAll('details')) details.open = true;
        setTimeout(resolve, 200);
      }));
    }
    console.log(JSON.stringify(await page.evaluate(() => {
      const all = (selector) => [...document.querySelectorAll(selector)];
      return {
        sections: all('section:not([hidden])').map((section) => section.id),
        tags: [...new Set(all('*').map((element) => element.localName))],
        scripts: all('script').length,
        text: all(':not(script, style)').flatMap((element) => [...element.childNodes])
          .filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data).join('\n'),
        boxes: all('.box').length,
        weights: document.querySelector('.box').dataset.weights.split(' ').map(Number),
      };
    })));
  },
};

await withPage(process.argv[3], scenarios[process.argv[2]]);
