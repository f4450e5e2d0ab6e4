# Kafka, the plugin's image, something that logs, and a consumer that prints it.
#
#   docker compose -f deploy/compose.yaml up --build
services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:9092
      interval: 5s
      retries: 20

  fluent-bit:
    build: ..
    read_only: true
    restart: unless-stopped
    stop_grace_period: 30s # more than Grace and shutdown_timeout together
    environment:
      KAFKA_BROKERS: kafka:9092
      KAFKA_TOPIC: logs
    ports:
      - 127.0.0.1:2020:2020
      - 127.0.0.1:24224:24224
    volumes:
      - state:/var/lib/fluent-bit

  app:
    image: busybox:1.37
    command: [sh, -c, "while sleep 1; do echo hello; done"]
    depends_on: [fluent-bit]
    logging:
      driver: fluentd
      options:
        fluentd-address: 127.0.0.1:24224
        fluentd-async: "true"
        fluentd-request-ack: "true" # so that a record is sent again if Fluent Bit has paused its input
        tag: app

  consumer:
    image: apache/kafka:4.1.0
    command: /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server kafka:9092 --topic logs --from-beginning
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  state:
