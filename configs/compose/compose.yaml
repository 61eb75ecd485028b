# Kafka with a little traffic, lagwatch, Prometheus and Grafana, to try on one machine:
#   docker compose -f configs/compose/compose.yaml up --build
# Nothing here has a password, so every port is published on loopback only.
name: lagwatch

x-kafka-client: &kafka-client
  image: &kafka-image apache/kafka:4.1.0
  restart: unless-stopped
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: *kafka-image
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # HOST is for programs on this machine, and INTERNAL for the other containers.
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_RETENTION_HOURS: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  producer:
    <<: *kafka-client
    entrypoint: [/bin/sh, -c]
    command: ["exec /opt/kafka/bin/kafka-verifiable-producer.sh --bootstrap-server kafka:19092 --topic orders --throughput 20 >/dev/null"]

  # Stop it, and watch its group fall behind: docker compose -p lagwatch stop consumer
  consumer:
    <<: *kafka-client
    entrypoint: [/bin/sh, -c]
    command: ["exec /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server kafka:19092 --topic orders --group billing >/dev/null"]

  lagwatch:
    build: ../..
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    ports: ["127.0.0.1:9308:9308"]
    environment:
      LAGWATCH_CONFIG: /etc/lagwatch/lagwatch.yaml
    volumes:
      - ./lagwatch.yaml:/etc/lagwatch/lagwatch.yaml:ro
      - state:/var/lib/lagwatch
    depends_on:
      kafka: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - ./targets.yml:/etc/prometheus/targets.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ../../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../../grafana/dashboards:/var/lib/grafana/dashboards/lagwatch:ro

volumes:
  state:
