# Ships every container's logs from every node. docs/deployment.md gives the reasons for these settings.
# Set the image, KAFKA_BROKERS and the Secret, then: kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: logging
  labels:
    pod-security.kubernetes.io/enforce: privileged # for the hostPath volumes
---
# GKE admits a system-node-critical pod only to a namespace with such a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: logging
spec:
  hard:
    pods: "100000"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluent-bit
  namespace: logging
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluent-bit-kafka
rules:
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fluent-bit-kafka
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fluent-bit-kafka
subjects:
  - kind: ServiceAccount
    name: fluent-bit
    namespace: logging
---
# Mounted as files, so that a change takes effect without a restart.
apiVersion: v1
kind: Secret
metadata:
  name: kafka
  namespace: logging
stringData:
  username: fluent-bit
  password: replace-me
  ca.crt: replace-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fluent-bit
  namespace: logging
data:
  fluent-bit.conf: |
    [SERVICE]
        Flush            1
        Parsers_File     /etc/fluent-bit/custom_parsers.conf
        # No input stores chunks here, but any that are found are delivered.
        storage.path     /var/lib/fluent-bit/storage
        scheduler.cap    30
        # Leave Hot_Reload off: any pod can reach this port, which asks for no credentials.
        HTTP_Server      On
        HTTP_Listen      0.0.0.0
        HTTP_Port        2020

    [INPUT]
        Name              tail
        Path              /var/log/containers/*.log
        Exclude_Path      /var/log/containers/*_logging_fluent-bit-*.log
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
  custom_parsers.conf: |
    # This matches nothing. It makes tail wait for the rest of a long line, where it would cut it every 4 seconds.
    [MULTILINE_PARSER]
        Name          long_wait
        Type          regex
        Flush_Timeout 600000
        Rule          "start_state" "/(?!)/" "start_state"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fluent-bit
  namespace: logging
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fluent-bit
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fluent-bit
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "2020"
        prometheus.io/path: /api/v2/metrics/prometheus
    spec:
      serviceAccountName: fluent-bit
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 30 # more than Grace and shutdown_timeout together
      tolerations:
        - operator: Exists
      containers:
        - name: fluent-bit
          image: fluent-bit-kafka:latest # built from the Dockerfile
          args: [-c, /etc/fluent-bit/fluent-bit.conf]
          env:
            - name: KAFKA_BROKERS
              value: my-cluster-kafka-bootstrap.kafka:9093
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 2020
          # These ask only whether Fluent Bit is alive: restarting it does not help a Kafka outage.
          livenessProbe:
            httpGet: {path: /, port: http}
            initialDelaySeconds: 10
          readinessProbe:
            httpGet: {path: /, port: http}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            runAsUser: 0 # the node's log files belong to root
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
            - {name: kafka, mountPath: /etc/kafka, readOnly: true}
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: docker-logs, mountPath: /var/lib/docker/containers, readOnly: true}
            - {name: state, mountPath: /var/lib/fluent-bit}
      volumes:
        - name: config
          configMap: {name: fluent-bit}
        - name: kafka
          secret: {secretName: kafka}
        - name: logs
          hostPath: {path: /var/log}
        - name: docker-logs # where the links lead on a node that runs Docker
          hostPath: {path: /var/lib/docker/containers}
        - name: state # outlives the pod, so that the next one delivers its backlog
          hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}
