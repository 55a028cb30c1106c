.PHONY: build check test test-python test-inspect lint test-faults test-maths test-k8s test-podman test-install test-release test-compose test-kustomize test-systemd fuzz bench release

# The commands need no C compiler. Only the race detector does.
export CGO_ENABLED := 0

build:
	go build -o bin/ ./cmd/...

# The quick check: the linters, and the tests that need no service, without the race detector.
check: lint
	go test -short -count=1 ./...

# Installs and starts what the tests need, then runs the linters and every test, of the Go and of the Python.
test:
	scripts/with-services.sh scripts/test.sh

# Only the Python package: installs it in a new environment, and runs pytest.
test-python:
	scripts/with-services.sh scripts/test-python.sh

# Inspect's own self-check, and its tools that inject a helper, on bubblewrap, Docker and gVisor.
test-inspect:
	FANSEAL_TEST_LONG=1 scripts/with-services.sh scripts/test-python.sh -k test_conformance

lint:
	scripts/lint.sh

# 2,000 trials on a real Redis, under every kind of machine trouble at once. make test runs a short form.
SEED ?= 1
test-faults:
	scripts/with-services.sh go test -count=1 -v -timeout 90m -run TroubledFleet ./e2e/fleet -trials 2000 -loops 30 -seed $(SEED)

# The long comparisons of portable maths. The first needs Debian's qemu-user.
test-maths:
	GOARCH=arm64 go test -count=1 -exec qemu-aarch64 -run SameBits ./internal/engine/portable -samples 500000 -seed $(SEED)
	go test -count=1 -run SameBits ./internal/guest -long

# The agentsandbox room on a real one-node cluster. It needs root, and builds tools for minutes.
test-k8s:
	scripts/k8s-testbed.sh test

# The docker room on real Podman. It needs root on Debian.
test-podman:
	scripts/podman-testbed.sh test

# The release archive, the wheel and go install each run cart-pole, outside the checkout.
test-install:
	scripts/test-install.sh

# Workers and harnesses of the first release, built from git, beside today's on one Redis.
test-release:
	scripts/with-services.sh go test -count=1 -tags release -run FirstRelease ./e2e/fleet

# A fleet from the files of deploy/, with an image built from its Dockerfile. They need root, and the first build takes minutes.
test-compose test-kustomize test-systemd:
	scripts/deploy-testbed.sh $(@:test-%=%)

FUZZTIME ?= 10s
fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# Measures each figure of docs/performance.md beside its baseline. BENCH narrows it, as go test -bench does.
BENCH ?= .
bench:
	scripts/with-services.sh go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m ./e2e/... ./scoreboard
	scripts/with-services.sh go test -run '^$$' -bench '$(BENCH)' -benchtime 30s -timeout 30m ./providers/docker

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
release:
	scripts/release.sh dist $(PLATFORMS)
