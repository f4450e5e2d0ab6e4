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

  - name: the first diverted record fires
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_diverted_records_total{instance="n1",topic="a",reason="topic_denied"}
        values: _x5 7x30
    alert_rule_test:
      - {eval_time: 3m, alertname: KafkaGoDivertingRecords}
      - eval_time: 6m
        alertname: KafkaGoDivertingRecords
        exp_alerts:
          - exp_labels: {instance: n1, topic: a, reason: topic_denied, severity: warning}
            exp_annotations: {summary: "n1 diverts a to fallback_topic: topic_denied"}
      - {eval_time: 30m, alertname: KafkaGoDivertingRecords}

  - name: a stall names its topic and cause, and a short one is quiet
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_stalled{instance="n1",topic="a",cause="tls"}
        values: 1x10 0x10
      - series: fluentbit_kafka_go_stalled{instance="n1",topic="b",cause="tls"}
        values: 0x4 1x2 0x10
    alert_rule_test:
      - {eval_time: 3m, alertname: KafkaGoDeliveryStalled}
      - eval_time: 7m
        alertname: KafkaGoDeliveryStalled
        exp_alerts:
          - exp_labels: {instance: n1, topic: a, cause: tls, severity: warning}
            exp_annotations: {summary: "n1 cannot deliver to a: tls"}
      - {eval_time: 15m, alertname: KafkaGoDeliveryStalled}

  - name: a move to the standby fires at once, and the move back clears it
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_on_standby{instance="n1",name="kafka_go.0"}
        values: 0x4 1x5 0x10
      - series: fluentbit_kafka_go_on_standby{instance="n2",name="kafka_go.0"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 3m, alertname: KafkaGoOnStandby}
      - eval_time: 5m
        alertname: KafkaGoOnStandby
        exp_alerts:
          - exp_labels: {instance: n1, name: kafka_go.0, severity: warning}
            exp_annotations: {summary: "kafka_go.0 on n1 is sending to its standby cluster"}
      - {eval_time: 12m, alertname: KafkaGoOnStandby}

  - name: the first disk error fires, and other causes do not
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_errors_total{instance="n1",cause="disk"}
        values: _x5 1x30
      - series: fluentbit_kafka_go_errors_total{instance="n1",cause="tls"}
        values: 0+1x40
    alert_rule_test:
      - {eval_time: 3m, alertname: KafkaGoDiskErrors}
      - eval_time: 6m
        alertname: KafkaGoDiskErrors
        exp_alerts:
          - exp_labels: {instance: n1, cause: disk, severity: critical}
            exp_annotations: {summary: "The disk under buffer_dir on n1 is full or failing"}
      - {eval_time: 30m, alertname: KafkaGoDiskErrors}

  - name: a buffer that stays full fires, and one that was full once does not
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_errors_total{instance="n1",cause="buffer_full"}
        values: 0+1x40 40x20
      - series: fluentbit_kafka_go_errors_total{instance="n2",cause="buffer_full"}
        values: 0 1x60
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaGoBufferFull}
      - eval_time: 12m
        alertname: KafkaGoBufferFull
        exp_alerts:
          - exp_labels: {instance: n1, cause: buffer_full, severity: critical}
            exp_annotations: {summary: "The buffer on n1 is full, so Fluent Bit is retrying flushes"}
      - {eval_time: 50m, alertname: KafkaGoBufferFull}

  - name: flushes that go on timing out fire, and one does not
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_errors_total{instance="n1",cause="slow"}
        values: 0+1x40 40x20
      - series: fluentbit_kafka_go_errors_total{instance="n2",cause="slow"}
        values: 0 1x60
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaGoFlushesSlow}
      - eval_time: 12m
        alertname: KafkaGoFlushesSlow
        exp_alerts:
          - exp_labels: {instance: n1, cause: slow, severity: warning}
            exp_annotations: {summary: "Flushes on n1 time out although Kafka answers"}
      - {eval_time: 50m, alertname: KafkaGoFlushesSlow}

  - name: only long throttling fires
    interval: 1m
    input_series:
      - series: fluentbit_kafka_go_errors_total{instance="n1",cause="throttled"}
        values: 0+1x40 40x20
      - series: fluentbit_kafka_go_errors_total{instance="n2",cause="throttled"}
        values: 0 1x60
    alert_rule_test:
      - {eval_time: 25m, alertname: KafkaGoThrottled}
      - eval_time: 35m
        alertname: KafkaGoThrottled
        exp_alerts:
          - exp_labels: {instance: n1, cause: throttled, severity: warning}
            exp_annotations: {summary: "Kafka's quota has held n1 back for half an hour"}
      - {eval_time: 50m, alertname: KafkaGoThrottled}

  - name: evicted chunks fire, only where the plugin runs
    interval: 1m
    input_series:
      - series: fluentbit_output_dropped_records_total{instance="n1",name="kafka_go.0"}
        values: 0x5 9x30
      - series: fluentbit_output_dropped_records_total{instance="other",name="kafka_go.0"}
        values: 0x5 9x30
      - series: fluentbit_kafka_go_buffer_limit_bytes{instance="n1",name="kafka_go.0"}
        values: 100x60
    alert_rule_test:
      - {eval_time: 3m, alertname: FluentBitDroppingChunks}
      - eval_time: 7m
        alertname: FluentBitDroppingChunks
        exp_alerts:
          - exp_labels: {instance: n1, name: kafka_go.0, severity: critical}
            exp_annotations: {summary: "Fluent Bit on n1 is discarding chunks for kafka_go.0"}
      - {eval_time: 30m, alertname: FluentBitDroppingChunks}

  - name: chunks evicted before the first scrape fire
    interval: 1m
    input_series:
      - series: fluentbit_output_dropped_records_total{instance="n1",name="kafka_go.0"}
        values: _x5 9x30
      - series: fluentbit_output_dropped_records_total{instance="n1",name="kafka_go.1"}
        values: _x5 0x30
      - series: fluentbit_kafka_go_buffer_limit_bytes{instance="n1",name="kafka_go.0"}
        values: _x5 100x30
    alert_rule_test:
      - eval_time: 7m
        alertname: FluentBitDroppingChunks
        exp_alerts:
          - exp_labels: {instance: n1, name: kafka_go.0, severity: critical}
            exp_annotations: {summary: "Fluent Bit on n1 is discarding chunks for kafka_go.0"}
      - {eval_time: 30m, alertname: FluentBitDroppingChunks}

  - name: a skipped line fires
    interval: 1m
    input_series:
      - series: fluentbit_input_long_line_skipped_total{instance="n1",name="tail.0"}
        values: _x5 1x30
      - series: fluentbit_input_long_line_skipped_total{instance="other",name="tail.0"}
        values: _x5 1x30
      - series: fluentbit_kafka_go_buffer_limit_bytes{instance="n1",name="kafka_go.0"}
        values: 100x60
    alert_rule_test:
      - {eval_time: 3m, alertname: FluentBitSkippingLongLines}
      - eval_time: 7m
        alertname: FluentBitSkippingLongLines
        exp_alerts:
          - exp_labels: {instance: n1, name: tail.0, severity: warning}
            exp_annotations: {summary: "Fluent Bit on n1 is skipping lines longer than Buffer_Max_Size"}
      - {eval_time: 30m, alertname: FluentBitSkippingLongLines}

  - name: an input that stays paused fires
    interval: 1m
    input_series:
      - series: fluentbit_input_ingestion_paused{instance="n1",name="tail.0"}
        values: 1x10 0x30
      - series: fluentbit_input_ingestion_paused{instance="other",name="tail.0"}
        values: 1x10 0x30
      - series: fluentbit_kafka_go_buffer_limit_bytes{instance="n1",name="kafka_go.0"}
        values: 100x60
    alert_rule_test:
      - {eval_time: 1m, alertname: FluentBitInputPaused}
      - eval_time: 7m
        alertname: FluentBitInputPaused
        exp_alerts:
          - exp_labels: {instance: n1, name: tail.0, severity: critical}
            exp_annotations: {summary: "tail.0 on n1 is paused; logs that rotate away meanwhile are lost"}
      - {eval_time: 30m, alertname: FluentBitInputPaused}
