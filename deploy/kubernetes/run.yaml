apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: sweep
spec:
  cluster: sweep
  minimum: 1
  maximum: 50
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-driver
spec:
  backoffLimit: 6 # Each new pod carries on where the last one stopped.
  template:
    metadata:
      labels: { app: sweep-driver }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: driver
          image: glv-sweep
          args:
            - sweep
            - run
            - berry-widder-*
            - --scheduler=tcp://sweep-scheduler:8786
            - --store=s3://my-bucket/berry-widder
          envFrom:
            - secretRef: { name: sweep-store }
          resources:
            requests: { cpu: "1", memory: 2Gi }
