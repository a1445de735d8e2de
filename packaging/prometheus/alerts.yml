# Example alerts. Name this file under rule_files in prometheus.yml.
groups:
  - name: cbtrace
    rules:
      - alert: CallbackLate
        expr: increase(cbtrace_late_calls_total[5m]) > 0
        annotations:
          summary: '{{ $labels.callback }} of {{ $labels.process }} was late: {{ $labels.cause }}'

      - alert: CallbackGap
        expr: increase(cbtrace_gaps_total[5m]) > 0
        annotations:
          summary: '{{ $labels.callback }} of {{ $labels.process }} was not called on time'

      - alert: Xrun
        expr: >-
          increase(cbtrace_graph_xruns_total[5m]) > increase(cbtrace_graph_unheard_xruns_total[5m])
        annotations:
          summary: 'The {{ $labels.server }} graph {{ $labels.graph }} had an xrun'

      - alert: StreamBehind
        expr: rate(cbtrace_stream_frames_total[5m]) * cbtrace_stream_frame_period_seconds < 0.95
        annotations:
          summary: 'The stream of {{ $labels.process }} runs under 95% of its rate'

      - alert: StreamMissesFrames
        expr: increase(cbtrace_stream_missed_frames_total[5m]) > 0
        annotations:
          summary: 'Frames of {{ $labels.process }} were {{ $labels.fate }}'

      - alert: TargetDown
        expr: cbtrace_up == 0
        for: 2m
        annotations:
          summary: '{{ $labels.process }} is not running'

      - alert: TracerStale
        expr: time() - node_textfile_mtime_seconds{file=~".*cbtrace.*"} > 120
        annotations:
          summary: '{{ $labels.file }} is no longer being written'

      - alert: TracerLosingData
        expr: increase(cbtrace_lost_total[15m]) > 0
        annotations:
          summary: 'The figures for {{ $labels.process }} are incomplete'
