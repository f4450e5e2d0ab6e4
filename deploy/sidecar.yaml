# Ships the log files of one application from a sidecar. Needs Kubernetes 1.29 or later.
# docs/deployment.md gives the reasons for these settings.
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-fluent-bit
data:
  fluent-bit.conf: |
    [SERVICE]
        Flush            1
        scheduler.cap    30
        HTTP_Server      On
        HTTP_Listen      0.0.0.0
        HTTP_Port        2020

    [INPUT]
        Name             tail
        Path             /var/log/app/*.log
        Tag              app
        DB               /var/lib/fluent-bit/tail.db
        DB.locking       On
        Read_from_Head   On
        # The logs go with the pod, so a new file must be found soon.
        Refresh_Interval 1
        Rotate_Wait      300
        Buffer_Max_Size  16M
        Skip_Long_Lines  On
        # Not storage.type filesystem, which grows until the pod is evicted.
        Mem_Buf_Limit    32M

    [OUTPUT]
        Name             kafka_go
        Match            *
        Workers          1
        brokers          ${KAFKA_BROKERS}
        topic            logs
        key              {hostname}
        # Event Hubs needs none here.
        compression      lz4
        buffer_dir       /var/lib/fluent-bit/kafka
        # Dead letters can take as much again, and the RESERVE file 64 MiB. Past sizeLimit, the pod is evicted.
        buffer_size      768MiB
        # The emptyDir goes with the pod, so this is the backlog's last chance.
        shutdown_timeout 40s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: app
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app
    spec:
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: fluent-bit
          restartPolicy: Always # a native sidecar starts before the application and stops after it
          image: fluent-bit-kafka:latest # built from the Dockerfile
          args: [-c, /etc/fluent-bit/fluent-bit.conf]
          env:
            - name: KAFKA_BROKERS
              value: my-cluster-kafka-bootstrap.kafka:9092
          livenessProbe:
            httpGet: {path: /, port: 2020}
            initialDelaySeconds: 10
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
            - {name: logs, mountPath: /var/log/app, readOnly: true}
            - {name: state, mountPath: /var/lib/fluent-bit}
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "while sleep 1; do date >> /var/log/app/app.log; done"]
          volumeMounts:
            - {name: logs, mountPath: /var/log/app}
      volumes:
        - name: config
          configMap: {name: app-fluent-bit}
        - name: logs
          emptyDir: {}
        - name: state
          emptyDir: {sizeLimit: 2Gi} # more than twice buffer_size
