// node screenshot.js PAGE OUT.png [light|dark] [WIDTH] [HEIGHT]; with no height, the whole page.
import { withPage } from './browser.js';

const [file, path, colorScheme = 'light', width = 1240, height] = process.argv.slice(2);

await withPage(file, async (page) => {
  await page.waitForFunction(() =>
    [...document.querySelectorAll('.chart:empty')].every((chart) => !chart.clientWidth));
  await page.screenshot({ path, fullPage: !height });
}, { colorScheme, viewport: { width: Number(width), height: Number(height ?? 900) } });
