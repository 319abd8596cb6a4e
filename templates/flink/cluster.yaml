# A Flink session cluster, for the Flink Kubernetes Operator. Each task manager has Python workers beside it.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: dialogrank
spec:
  image: flink:1.20.3-java17
  flinkVersion: v1_20
  serviceAccount: flink # Give it access to the bucket.
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "4"
    execution.checkpointing.dir: s3://bucket/flink/checkpoints
    execution.checkpointing.savepoint-dir: s3://bucket/flink/savepoints
    execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION
    # For batch jobs. The delay lets a Python worker that died leave Beam's cache, which keeps it for 5 s.
    restart-strategy.type: fixed-delay
    restart-strategy.fixed-delay.attempts: "3"
    restart-strategy.fixed-delay.delay: 8 s
    high-availability.type: kubernetes
    high-availability.storageDir: s3://bucket/flink/recovery
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - {name: ENABLE_BUILT_IN_PLUGINS, value: flink-s3-fs-presto-1.20.3.jar}
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 4, memory: 8192m}
    podTemplate:
      spec:
        containers:
          - name: python-workers
            image: dialogrank # From templates/Dockerfile.
            args: [--worker_pool] # On port 50000.
            resources:
              requests: {cpu: "4", memory: 4Gi}
---
# Flink and Beam take jobs from whoever can reach them, so only this deployment's own pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dialogrank
spec:
  podSelector:
    matchLabels: {app: dialogrank}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: dialogrank}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: flink-kubernetes-operator}
