# Submits the stream to the cluster of cluster.yaml. For index or analyze, change the command.
apiVersion: batch/v1
kind: Job
metadata:
  name: dialogrank-stream
spec:
  backoffLimit: 0 # Flink restarts the stream itself, and keeps it running without this pod.
  template:
    metadata:
      labels: {app: dialogrank}
    spec:
      restartPolicy: Never
      serviceAccountName: flink
      initContainers:
        - name: job-server
          image: dialogrank-job-server # From the Dockerfile in this folder.
          restartPolicy: Always # A sidecar, which needs Kubernetes 1.29.
          args: [localhost, "8097", --job-port=8099, --expansion-port=-1, "--flink-master=dialogrank-rest:8081"]
          startupProbe:
            tcpSocket: {port: 8099}
            failureThreshold: 30
      containers:
        - name: launcher
          image: dialogrank # From templates/Dockerfile.
          command:
            - dialogrank
            - stream
            - kafka://kafka:9092/transcripts
            - --index=s3://bucket/index
            - --output=s3://bucket/live
            - --alerts=kafka://kafka:9092/alerts
            - --lanes=32
            - --expansion-service=localhost:8097
            - --runner=FlinkRunner
            - --job_endpoint=localhost:8099
            - --environment_type=EXTERNAL
            - --environment_config=localhost:50000
            - --parallelism=4
            - --sdk_worker_parallelism=4
