// node trace_events.js TRACE: prints the threads that Chrome DevTools' engine finds, as JSON.
import { readFileSync } from 'node:fs';
import { polyfillDOMRect } from '@paulirish/trace_engine/analyze-trace.mjs';
import * as Trace from '@paulirish/trace_engine';

polyfillDOMRect();
const model = Trace.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(process.argv[2], 'utf8')).traceEvents);

const threads = [];
for (const [pid, { threads: byId }] of model.parsedTrace().data.Renderer.processes) {
  for (const [tid, { name, entries }] of byId) threads.push({ pid, tid, name, events: entries });
}
console.log(JSON.stringify(threads));
