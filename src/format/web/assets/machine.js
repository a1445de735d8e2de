// The machine, the threads' settings, the launched commands and the modules.
import { html, showSection, table } from './dom.js';
import { counted } from './units.js';

const threadRow = (thread, data) => [
  thread.comm, `${thread.tid}`,
  html('span', { class: thread.realTime ? '' : 'toned warning' }, thread.policy),
  `${thread.priority}`, thread.affinity, data.nodes[thread.node]?.label,
];

const stageRow = (stage) => [
  stage.command, stage.status < 0 ? 'did not end' : `${stage.status}`,
  stage.values.map((pair) => pair.join(' = ')).join(', '),
];

export function showMachine(data) {
  const { machine, threads, modules, stages } = data.settings;
  if (!machine.length && !threads.length && !modules.length && !stages.length) return;
  showSection('machine', html('div', { class: 'rows' },
    threads.length && table(['Thread', 'Id', 'Policy', 'Priority', 'Cores', 'Callback'],
      threads.map((thread) => threadRow(thread, data)), 'words'),
    machine.length && table(['Setting', 'Value'], machine, 'words'),
    stages.length && table(['Command', 'Status', 'Values'], stages.map(stageRow), 'words'),
    modules.length && html('details', {}, html('summary', {}, counted(modules.length, 'module')),
      table(['Module', 'Build id', 'Path'], modules, 'words'))));
}
