# Values for the upstream chart. It expects a Secret named kafka, with username, password and ca.crt.
#
#   helm install fluent-bit fluent/fluent-bit -n logging -f helm-values.yaml
image:
  repository: fluent-bit-kafka # built from the Dockerfile
  tag: latest

args:
  - --workdir=/fluent-bit/etc
  - --config=/fluent-bit/etc/conf/fluent-bit.conf
  - --plugin=/fluent-bit/bin/out_kafka_go.so

env:
  - name: KAFKA_BROKERS
    value: my-cluster-kafka-bootstrap.kafka:9093

securityContext:
  runAsUser: 0 # the node's log files belong to root
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {cpu: "1", memory: 512Mi}

terminationGracePeriodSeconds: 30

extraVolumes:
  - name: kafka
    secret: {secretName: kafka}
  - name: state
    hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}

extraVolumeMounts:
  - {name: kafka, mountPath: /etc/kafka, readOnly: true}
  - {name: state, mountPath: /var/lib/fluent-bit}

# The chart runs these through Helm's templating, so write placeholders as {field}, never {{ field }}.
config:
  service: |
    [SERVICE]
        Flush            1
        storage.path     /var/lib/fluent-bit/storage
        scheduler.cap    30
        HTTP_Server      On
        HTTP_Listen      0.0.0.0
        HTTP_Port        2020
        Health_Check     On
        Hot_Reload.Ensure_Thread_Safety Off

  inputs: |
    [INPUT]
        Name             tail
        Path             /var/log/containers/*.log
        Tag              kube.*
        multiline.parser cri, docker
        DB               /var/lib/fluent-bit/tail.db
        Read_from_Head   On
        Buffer_Max_Size  2M
        Skip_Long_Lines  On
        storage.type     filesystem

  filters: |
    [FILTER]
        Name             kubernetes
        Match            kube.*
        Kube_URL         https://kubernetes.default.svc:443
        Kube_Tag_Prefix  kube.var.log.containers.
        Merge_Log        On
        Keep_Log         Off

  outputs: |
    [OUTPUT]
        Name               kafka_go
        Match              kube.*
        Workers            1
        brokers            ${KAFKA_BROKERS}
        topic              logs
        key_field          kubernetes.pod_name
        meta_host          {kubernetes.host}
        compression        lz4
        buffer_dir         /var/lib/fluent-bit/kafka
        sasl_mechanism     SCRAM-SHA-512
        sasl_username_file /etc/kafka/username
        sasl_password_file /etc/kafka/password
        tls_ca_cert        /etc/kafka/ca.crt
        storage.total_limit_size 2G
