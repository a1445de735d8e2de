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

export async function withPage(file, use, options = {}) {
  const browser = await chromium.launch({
    executablePath: findChromium(), args: FLAGS, chromiumSandbox: process.getuid() !== 0,
  });
  try {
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
    assert(!faults.length, faults.join('\n'));
    return result;
  } finally {
    await browser.close();
  }
}
