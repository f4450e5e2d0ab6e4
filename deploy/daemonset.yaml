# Ships every container's logs from every node.
# Set the image, KAFKA_BROKERS and the Secret, then: kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: logging
  labels:
    pod-security.kubernetes.io/enforce: privileged # for the hostPath volumes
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
        storage.path     /var/lib/fluent-bit/storage
        scheduler.cap    30
        HTTP_Server      On
        HTTP_Listen      0.0.0.0
        HTTP_Port        2020
        Hot_Reload       On
        Hot_Reload.Ensure_Thread_Safety Off

    [INPUT]
        Name             tail
        Path             /var/log/containers/*.log
        Exclude_Path     /var/log/containers/fluent-bit-*_logging_*.log
        Tag              kube.*
        multiline.parser cri, docker
        DB               /var/lib/fluent-bit/tail.db
        Read_from_Head   On
        Refresh_Interval 5
        Buffer_Max_Size  2M
        Skip_Long_Lines  On
        storage.type     filesystem

    [FILTER]
        Name             kubernetes
        Match            kube.*
        Kube_URL         https://kubernetes.default.svc:443
        Kube_Tag_Prefix  kube.var.log.containers.
        Merge_Log        On
        Keep_Log         Off
        Annotations      Off

    [OUTPUT]
        Name               kafka_go
        Match              kube.*
        Workers            1
        brokers            ${KAFKA_BROKERS}
        topic              logs
        key_field          kubernetes.pod_name
        meta_host          ${NODE_NAME}
        compression        lz4
        buffer_dir         /var/lib/fluent-bit/kafka
        sasl_mechanism     SCRAM-SHA-512
        sasl_username_file /etc/kafka/username
        sasl_password_file /etc/kafka/password
        tls_ca_cert        /etc/kafka/ca.crt
        # Bounds what Fluent Bit itself keeps once buffer_dir is full. Past it, the oldest chunks go.
        storage.total_limit_size 2G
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
            - {name: state, mountPath: /var/lib/fluent-bit}
      volumes:
        - name: config
          configMap: {name: fluent-bit}
        - name: kafka
          secret: {secretName: kafka}
        - name: logs
          hostPath: {path: /var/log}
        - name: state # outlives the pod, so that the next one delivers its backlog
          hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}
