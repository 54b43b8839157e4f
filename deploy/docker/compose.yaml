name: sweep

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${SWEEP_S3_KEY:?choose a name for the S3 key}
  AWS_SECRET_ACCESS_KEY: ${SWEEP_S3_SECRET:?choose a secret for the S3 key}

x-sweep: &sweep
  image: glv-sweep
  build: { context: ../.., dockerfile: deploy/docker/Dockerfile }
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://s3:8333

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -master.telemetry=false -master.volumeSizeLimitMB=1000 -volume.max=0 -s3
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["results:/data"]

  bucket:
    <<: *sweep
    depends_on: [s3]
    restart: on-failure # Until the server is up.
    command:
      - python
      - -c
      - |
        import botocore.session
        s3 = botocore.session.Session().create_client("s3", "us-east-1")
        if "results" not in [bucket["Name"] for bucket in s3.list_buckets().get("Buckets", [])]:
            s3.create_bucket(Bucket="results")

  scheduler:
    <<: *sweep
    command: dask scheduler --no-dashboard

  worker:
    <<: *sweep
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard
    depends_on: [scheduler]
    restart: unless-stopped
    deploy: { replicas: 2 }

  sweep:
    <<: *sweep
    profiles: [by-hand]
    entrypoint: sweep
    command: --help
    depends_on:
      bucket: { condition: service_completed_successfully }
      worker: { condition: service_started }

volumes:
  results:
