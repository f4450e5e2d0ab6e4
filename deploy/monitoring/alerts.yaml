groups:
  - name: kafka_go
    rules:
      # A counter's series appears with its first event, which increase() alone would miss.
      - alert: KafkaGoDroppingRecords
        expr: |
          increase(fluentbit_kafka_go_dropped_records_total{reason!="disabled"}[10m]) > 0
          or fluentbit_kafka_go_dropped_records_total{reason!="disabled"}
            unless fluentbit_kafka_go_dropped_records_total offset 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is losing records for {{ $labels.topic }}: {{ $labels.reason }}"

      - alert: KafkaGoDeadLetters
        expr: |
          increase(fluentbit_kafka_go_dead_lettered_records_total[10m]) > 0
          or fluentbit_kafka_go_dead_lettered_records_total
            unless fluentbit_kafka_go_dead_lettered_records_total offset 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} refuses some records from {{ $labels.instance }}: {{ $labels.reason }}"

      - alert: KafkaGoDivertingRecords
        expr: |
          increase(fluentbit_kafka_go_diverted_records_total[10m]) > 0
          or fluentbit_kafka_go_diverted_records_total
            unless fluentbit_kafka_go_diverted_records_total offset 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} diverts {{ $labels.topic }} to fallback_topic: {{ $labels.reason }}"

      - alert: KafkaGoDeliveryStalled
        expr: fluentbit_kafka_go_stalled > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to {{ $labels.topic }}: {{ $labels.cause }}"

      - alert: KafkaGoOnStandby
        expr: fluentbit_kafka_go_on_standby > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} is sending to its standby cluster"

      - alert: KafkaGoDiskErrors
        expr: |
          increase(fluentbit_kafka_go_errors_total{cause="disk"}[10m]) > 0
          or fluentbit_kafka_go_errors_total{cause="disk"}
            unless fluentbit_kafka_go_errors_total offset 10m
        labels:
          severity: critical
        annotations:
          summary: "The disk under buffer_dir on {{ $labels.instance }} is full or failing"

      # One event keeps increase() above zero for five minutes, so these three wait for longer than that.
      - alert: KafkaGoBufferFull
        expr: increase(fluentbit_kafka_go_errors_total{cause="buffer_full"}[5m]) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The buffer on {{ $labels.instance }} is full, so Fluent Bit is retrying flushes"

      - alert: KafkaGoFlushesSlow
        expr: increase(fluentbit_kafka_go_errors_total{cause="slow"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Flushes on {{ $labels.instance }} time out although Kafka answers"

      - alert: KafkaGoThrottled
        expr: increase(fluentbit_kafka_go_errors_total{cause="throttled"}[5m]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Kafka's quota has held {{ $labels.instance }} back for half an hour"

      - alert: KafkaGoBacklogOld
        expr: fluentbit_kafka_go_oldest_pending_seconds > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Records on {{ $labels.instance }} have waited over 15 minutes"

      - alert: KafkaGoBufferNearlyFull
        expr: fluentbit_kafka_go_buffer_bytes / fluentbit_kafka_go_buffer_limit_bytes > 0.8
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The buffer of {{ $labels.name }} on {{ $labels.instance }} is over 80% full"

  # Fluent Bit can lose records that the plugin never sees. These rules watch the instances that run the plugin.
  - name: kafka_go_host
    rules:
      # This counts eviction by storage.total_limit_size, retries that ran out, and FLB_ERROR.
      - alert: FluentBitDroppingChunks
        expr: |
          (
            increase(fluentbit_output_dropped_records_total[10m]) > 0
            or fluentbit_output_dropped_records_total > 0 unless fluentbit_output_dropped_records_total offset 10m
          )
          and on (instance) fluentbit_kafka_go_buffer_limit_bytes
        labels:
          severity: critical
        annotations:
          summary: "Fluent Bit on {{ $labels.instance }} is discarding chunks for {{ $labels.name }}"

      - alert: FluentBitSkippingLongLines
        expr: |
          (
            increase(fluentbit_input_long_line_skipped_total[10m]) > 0
            or fluentbit_input_long_line_skipped_total > 0 unless fluentbit_input_long_line_skipped_total offset 10m
          )
          and on (instance) fluentbit_kafka_go_buffer_limit_bytes
        labels:
          severity: warning
        annotations:
          summary: "Fluent Bit on {{ $labels.instance }} is skipping lines longer than Buffer_Max_Size"

      - alert: FluentBitInputPaused
        expr: |
          fluentbit_input_ingestion_paused > 0
          and on (instance) fluentbit_kafka_go_buffer_limit_bytes
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} is paused; logs that rotate away meanwhile are lost"
