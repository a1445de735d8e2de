// Each pipeline's rate, the frames that it missed, and its stages.
import { html, meter, showMore, table, tile } from './dom.js';
import { count, percent, ratio, sentence, time } from './units.js';

function pipelineStageRow({ name, calls, frameCost, busy, longest, notes, misses }) {
  return [
    [name, notes && html('span', { class: `aside ${misses ? 'toned warning' : 'muted'}` }, notes)],
    calls ? time(frameCost) : '–', calls ? [percent(busy), meter([['', busy]])] : '–',
    longest ? time(longest) : '–',
  ];
}

function rateTile({ noun, rate, expectedRate, speed, tone }) {
  return expectedRate
    ? tile('Rate', `${ratio(rate)} of ${ratio(expectedRate)}`, `${noun}s a second`, tone)
    : tile('Rate', ratio(rate),
      sentence([`${noun}s a second`, speed && `${ratio(speed)} times real time`]), tone);
}

function pipelineCard(pipeline, run) {
  const { framework, pid, live, noun, misses, stages } = pipeline;
  return html('div', { class: 'pipeline' },
    html('div', { class: 'heading' }, html('h3', {}, `${framework} pipeline`),
      html('span', { class: 'muted' },
        sentence([pid && pid !== run.pid && `pid ${pid}`, live && `live because ${live}`]))),
    html('dl', { class: 'tiles' }, rateTile(pipeline), misses.map(([name, frames]) =>
      tile(name, count(frames), frames === 1 ? noun : `${noun}s`, frames ? 'bad' : 'good'))),
    table(['Stage', `Per ${noun}`, 'Busy', 'Worst'], stages.map(pipelineStageRow)));
}

export function pipelineCards({ pipelines, run }) {
  const cards = pipelines.map((pipeline) => pipelineCard(pipeline, run));
  return [cards, showMore(cards, 8, 'pipelines')];
}
