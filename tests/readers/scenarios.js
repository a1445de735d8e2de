// node scenarios.js NAME FILE: uses a page as a person would. See also tour.js.
import assert from 'node:assert/strict';
import { plain, unfold, withPage } from './browser.js';

const scenarios = {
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
      .allTextContents()).slice(0, 6).map(plain),
    ['reverb', '2', '10%', '1 ms', '1 ms', '7.5 ms']);
  },

  // Opens all that folds, and says what the page then holds.
  async survey(page) {
    await unfold(page);
    console.log(plain(JSON.stringify(await page.evaluate(() => {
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
    }))));
  },
};

await withPage(process.argv[3], scenarios[process.argv[2]]);
