# Values for the upstream chart. It expects a Secret named kafka, with username, password and ca.crt.
# docs/deployment.md gives the reasons for these settings.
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
  - name: NODE_NAME
    valueFrom:
      fieldRef:
        fieldPath: spec.nodeName

securityContext:
  runAsUser: 0 # the node's log files belong to root
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {cpu: "1", memory: 512Mi}

terminationGracePeriodSeconds: 30 # more than Grace and shutdown_timeout together

tolerations:
  - operator: Exists

# On GKE this needs the ResourceQuota in daemonset.yaml, which the chart cannot create.
# priorityClassName: system-node-critical

# The chart's default asks Health_Check, which does not see failures behind a disk buffer.
readinessProbe:
  httpGet: {path: /, port: http}

daemonSetVolumes:
  - name: logs
    hostPath: {path: /var/log}
  - name: docker-logs # where the links lead on a node that runs Docker
    hostPath: {path: /var/lib/docker/containers}

daemonSetVolumeMounts:
  - {name: logs, mountPath: /var/log, readOnly: true}
  - {name: docker-logs, mountPath: /var/lib/docker/containers, readOnly: true}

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
        Parsers_File     /fluent-bit/etc/conf/custom_parsers.conf
        # No input stores chunks here, but any that are found are delivered.
        storage.path     /var/lib/fluent-bit/storage
        scheduler.cap    30
        HTTP_Server      On
        HTTP_Listen      0.0.0.0
        HTTP_Port        2020
        # This matters only with the chart's hotReload.enabled, which lets any pod ask for a reload.
        Hot_Reload.Ensure_Thread_Safety Off

  inputs: |
    [INPUT]
        Name              tail
        Path              /var/log/containers/*.log
        Exclude_Path      /var/log/containers/*_{{ .Release.Namespace }}_fluent-bit-*.log
        Tag               kube.*
        multiline.parser  cri, docker, long_wait
        DB                /var/lib/fluent-bit/tail.db
        DB.locking        On
        Read_from_Head    On
        Refresh_Interval  5
        Rotate_Wait       300
        # Polling four times a second costs far less than waking for each line.
        Inotify_Watcher   Off
        File_Cache_Advise Off
        Buffer_Chunk_Size 256K
        Buffer_Max_Size   16M
        Skip_Long_Lines   On
        # Not storage.type filesystem, which discards lines while the disk is full.
        Mem_Buf_Limit     32M

  filters: |
    [FILTER]
        Name                kubernetes
        Match               kube.*
        Kube_URL            https://kubernetes.default.svc:443
        Kube_Tag_Prefix     kube.var.log.containers.
        # With a limit, a large pod loses its metadata and its wish to be excluded.
        Buffer_Size         0
        Merge_Log           On
        Keep_Log            Off
        # Annotations can hold secrets.
        Annotations         Off
        K8S-Logging.Exclude On

  outputs: |
    [OUTPUT]
        Name               kafka_go
        Match              kube.*
        Workers            1
        brokers            ${KAFKA_BROKERS}
        topic              logs
        key_field          kubernetes.pod_name
        meta_host          ${NODE_NAME}
        # Event Hubs needs none here.
        compression        lz4
        buffer_dir         /var/lib/fluent-bit/kafka
        buffer_size        3GiB
        sasl_mechanism     SCRAM-SHA-512
        sasl_username_file /etc/kafka/username
        sasl_password_file /etc/kafka/password
        tls_ca_cert        /etc/kafka/ca.crt

  customParsers: |
    # This matches nothing. It makes tail wait for the rest of a long line, where it would cut it every 4 seconds.
    [MULTILINE_PARSER]
        Name          long_wait
        Type          regex
        Flush_Timeout 600000
        Rule          "start_state" "/(?!)/" "start_state"
