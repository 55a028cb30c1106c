# Stand-ins for the public images that deploy/ names. Each stage is called after its image's repository.
# debian-minbase is what debootstrap makes, and fanseal.test/node holds this machine's node.
FROM debian-minbase AS debian

FROM fanseal.test/node AS host-node

FROM debian AS node
COPY --from=host-node /usr/bin/node /usr/local/bin/
COPY npm/ /usr/local/lib/node_modules/npm/
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm

FROM debian AS golang
# The public node needs only libraries that the public golang has. This machine's may need more.
COPY --from=host-node /usr/ /usr/
RUN rm /usr/bin/node
COPY go/ /usr/local/go/
COPY ca-certificates.crt /etc/ssl/certs/
ARG GOPROXY NPM_REGISTRY
ENV PATH=/usr/local/go/bin:$PATH GOPROXY=$GOPROXY GOTOOLCHAIN=local \
    npm_config_registry=$NPM_REGISTRY NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt

FROM debian AS redis
RUN apt-get update && apt-get install -y --no-install-recommends redis-server && install -d -o 999 /data
# The public image's entry point changes to this user.
USER 999
WORKDIR /data

FROM debian AS seaweedfs
COPY weed /usr/bin/
WORKDIR /data
ENTRYPOINT ["weed"]
