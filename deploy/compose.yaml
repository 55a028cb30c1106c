# A fleet on one machine: Redis, an S3 store, three rooms and a harness worker.
# No port is published, and the rooms cannot reach the store or the internet.
# docs/fleet.md has the commands.
name: fanseal

x-fanseal: &fanseal
  image: fanseal
  pull_policy: never
  # The owner of the files in secrets. Each container but cli sees only its own.
  user: ${FANSEAL_USER:?export FANSEAL_USER=$$(id -u)}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than worker's -drain.
  stop_grace_period: 100s

x-room: &room
  <<: *fanseal
  networks: [queue]
  environment: {XDG_CACHE_HOME: /tmp}
  depends_on: [redis]

x-trusted: &trusted
  <<: *fanseal
  networks: [queue, store]
  env_file: [secrets/harness.env, secrets/s3.env]
  environment: {AWS_ENDPOINT_URL: "http://s3:8333", AWS_EC2_METADATA_DISABLED: "true"}
  depends_on:
    redis: {condition: service_started}
    s3: {condition: service_healthy}

services:
  redis:
    image: redis:7
    command: [redis-server, /etc/redis.conf, --aclfile, /run/secrets/users.acl, --bind, 0.0.0.0]
    volumes: ["./redis.conf:/etc/redis.conf:ro"]
    secrets: [users.acl]
    networks: [queue]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway leaves loopback: the other ports ask for no credentials.
    # Left to its own flags, the image may reserve a gibibyte of disk for each volume.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
      -master.volumePreallocate=false -master.volumeSizeLimitMB=64 -volume.max=0
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    env_file: [secrets/s3.env]
    volumes: ["bundles:/data"]
    networks: [store]
    restart: unless-stopped
    healthcheck:
      # It is healthy once it has the bucket, which this makes if need be.
      test: >-
        echo s3.bucket.list | weed shell -master=127.0.0.1:9333 | grep -q bundles ||
        { echo s3.bucket.create -name bundles | weed shell -master=127.0.0.1:9333; exit 1; }
      start_period: 1m
      interval: 10s

  quickjs:
    <<: *room
    command: [worker, -redis, "redis://room-quickjs@redis", -room, quickjs, -key, /run/secrets/room-quickjs.key]
    secrets: [room-quickjs.key]
    env_file: [secrets/room-quickjs.env]

  goja:
    <<: *room
    command: [worker, -redis, "redis://room-goja@redis", -room, goja, -key, /run/secrets/room-goja.key]
    secrets: [room-goja.key]
    env_file: [secrets/room-goja.env]

  wasm:
    <<: *room
    command: [worker, -redis, "redis://room-wasm@redis", -room, wasm, -key, /run/secrets/room-wasm.key]
    secrets: [room-wasm.key]
    env_file: [secrets/room-wasm.env]

  harness:
    <<: *trusted
    command: [worker, -redis, "redis://harness@redis", -harness, -bundles, "s3://bundles", -key, /run/secrets/harness.key]
    secrets: [harness.key]

  # For docker compose run: enqueue and report, in the repository's root.
  cli:
    <<: *trusted
    profiles: [cli]
    restart: "no"
    volumes: ["..:/work"]
    working_dir: /work

networks:
  queue: {internal: true}
  store: {internal: true}

volumes:
  bundles: {}

secrets:
  users.acl: {file: secrets/users.acl}
  harness.key: {file: secrets/harness.key}
  room-quickjs.key: {file: secrets/room-quickjs.key}
  room-goja.key: {file: secrets/room-goja.key}
  room-wasm.key: {file: secrets/room-wasm.key}
