rule_files: [alerts.yaml]
tests:
  - name: the first dropped record fires, and then it clears
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_dropped_records_total{instance="n1",topic="logs",reason="buffer_full"}
        values: _x5 7+0x30
    alert_rule_test:
      - {eval_time: 3m, alertname: KafkaGoDroppingRecords}
      - eval_time: 6m
        alertname: KafkaGoDroppingRecords
        exp_alerts:
          - exp_labels: {instance: n1, topic: logs, reason: buffer_full, severity: critical}
            exp_annotations: {summary: "n1 is losing records for logs: buffer_full"}
      - {eval_time: 30m, alertname: KafkaGoDroppingRecords}
