# Updates the index every night, in one pod. Running streams take up the new version by themselves.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dialogrank-reindex
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 6 # Long enough for the lock of a pod that was killed to run out.
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: dialogrank # Give it access to the bucket.
          containers:
            - name: reindex
              image: dialogrank # From templates/Dockerfile.
              command: [dialogrank, index, "s3://bucket/calls", --output, "s3://bucket/index", --update]
              resources:
                requests: {cpu: "2", memory: 4Gi}
