// node speedscope.js PROFILE: opens it in speedscope and prints what that exports, as JSON.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { withPage } from './browser.js';

const app = new URL('node_modules/speedscope/dist/release/index.html', import.meta.url);

process.stdout.write(await withPage(fileURLToPath(app), async (page) => {
  await page.locator('input[type=file]').setInputFiles(process.argv[2]);
  const [download] = await Promise.all([
    page.waitForEvent('download'), page.getByText('Export').click()]);
  return readFileSync(await download.path());
}));
