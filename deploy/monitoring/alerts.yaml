groups:
  - name: kafka_go
    rules:
      # A counter's series appears with its first event, which increase() alone would miss.
      - alert: KafkaGoDroppingRecords
        expr: |
          increase(fluentbit_kafka_go_dropped_records_total{reason!="disabled"}[10m]) > 0
          or fluentbit_kafka_go_dropped_records_total{reason!="disabled"} unless fluentbit_kafka_go_dropped_records_total offset 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is losing records for {{ $labels.topic }}: {{ $labels.reason }}"

      - alert: KafkaGoDeadLetters
        expr: |
          increase(fluentbit_kafka_go_dead_lettered_records_total[10m]) > 0
          or fluentbit_kafka_go_dead_lettered_records_total unless fluentbit_kafka_go_dead_lettered_records_total offset 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} refuses some records from {{ $labels.instance }}: {{ $labels.reason }}"

      - alert: KafkaGoDeliveryStalled
        expr: fluentbit_kafka_go_stalled_topics > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot deliver; its log gives the cause and the fix"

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
