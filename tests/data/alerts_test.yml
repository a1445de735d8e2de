# For `promtool test rules`: each example alert fires when it should, and not before.
rule_files: [../../packaging/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: cbtrace_late_calls_total{process="synth",callback="process",cause="cpu"}
        values: 0x5 1x5
      - series: cbtrace_gaps_total{process="synth",callback="process"}
        values: 0x5 1x5
      - series: cbtrace_graph_xruns_total{server="jack",graph="heard"}
        values: 0x5 1x5
      - series: cbtrace_graph_unheard_xruns_total{server="jack",graph="heard"}
        values: 0x11
      - series: cbtrace_graph_xruns_total{server="jack",graph="unheard"}
        values: 0x5 1x5
      - series: cbtrace_graph_unheard_xruns_total{server="jack",graph="unheard"}
        values: 0x5 1x5
      - series: cbtrace_lost_total{process="synth"}
        values: 0x5 1x5
      - series: cbtrace_up{process="synth"}
        values: 1x5 0x5
      - series: node_textfile_mtime_seconds{file="cbtrace-synth.prom"}
        values: 0+60x5 300x5
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: [{ labels: "{}", value: 6 }]
    alert_rule_test:
      - alertname: CallbackLate
        eval_time: 7m
        exp_alerts:
          - exp_labels: { process: synth, callback: process, cause: cpu }
            exp_annotations: { summary: "process of synth was late: cpu" }
