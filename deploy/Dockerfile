# The three commands, with the two npm assets and their licences beside them.
# From the repository's root, with BuildKit: docker build -f deploy/Dockerfile -t fanseal .
FROM node:22-bookworm-slim AS node

FROM golang:1.26-bookworm AS build
COPY --from=node /usr/local/bin/ /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/ /usr/local/lib/node_modules/
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ENV CGO_ENABLED=0 GOFLAGS=-trimpath
RUN --mount=type=cache,target=/root/.cache/go-build \
    go build -o /out/ ./cmd/... \
 && go run ./scripts/export-assets /out \
 && cp deploy/make-secrets.sh /out/

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /opt/fanseal/
RUN useradd --uid 10001 --create-home fanseal
ENV PATH=/opt/fanseal:$PATH FANSEAL_OFFLINE=1
USER 10001
WORKDIR /home/fanseal
CMD ["worker", "-help"]
