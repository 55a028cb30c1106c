rooms:
  - {name: bwrap-a, provider: bubblewrap}
  - {name: bwrap-b, provider: bubblewrap}
  # With a Docker engine, and gVisor for the second:
  # - {name: docker, provider: docker, image: "debian:stable-slim"}
  # - {name: gvisor, provider: docker, image: "debian:stable-slim", runtime: runsc}
  # The checker is JavaScript, so it can run on the embedded engines.
  - quickjs
  - goja
