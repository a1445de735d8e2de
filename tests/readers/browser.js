// Headless Chromium on a local file. Any error in the page, or request beyond it, is a failure.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
  '--disable-background-networking', '--disable-component-update'];

function findChromium() {
  const found = process.env.CHROMIUM ?? process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium')).find(existsSync);
  assert(found, 'no chromium on PATH; install it, or set CHROMIUM');
  return found;
}

export async function withBrowser(use) {
  const browser = await chromium.launch({
    executablePath: findChromium(), args: FLAGS, chromiumSandbox: process.getuid() !== 0,
  });
  try {
    return await use(browser);
  } finally {
    await browser.close();
  }
}

export async function visit(browser, file, use, options = {}) {
  const faults = [];
  const page = await browser.newPage({
    viewport: { width: 1240, height: 900 }, offline: true, ...options,
  });
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('request', (request) => /^(file|data|blob):/.test(request.url()) ||
    faults.push(`request for ${request.url()}`));
  await page.goto(pathToFileURL(file).href);
  const result = await use(page).catch((error) => faults.push(error.stack));
  await page.close();
  assert(!faults.length, faults.join('\n'));
  return result;
}

export const withPage = (...args) => withBrowser((browser) => visit(browser, ...args));

// The page keeps a number with its unit by a space that does not break.
export const plain = (text) => text.replaceAll('\u00a0', ' ');

// Waits until each chart that shows has been drawn at its present width.
export const drawn = (page) => page.waitForFunction(() => [...document.querySelectorAll('.chart')]
  .every((chart) => !chart.checkVisibility() ||
    chart.firstChild?.width.baseVal.value === chart.clientWidth));

export async function unfold(page) {
  for (let level = 0; level < 2; level++) {
    await page.evaluate(() => new Promise((resolve) => {
      for (const details of document.querySelectorAll('details')) details.open = true;
      setTimeout(resolve, 200);
    }));
  }
}
