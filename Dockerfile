# Fluent Bit with kafka_go and its CLI.
#
#   docker buildx build --platform linux/amd64,linux/arm64 -t fluent-bit-kafka .

ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG FLUENT_BIT_IMAGE=docker.io/fluent/fluent-bit:5.1.1

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
RUN case "$TARGETARCH" in \
      amd64) gcc=x86_64-linux-gnu-gcc ;; \
      arm64) gcc=aarch64-linux-gnu-gcc ;; \
      *) echo "amd64 and arm64 are supported, not $TARGETARCH" && exit 1 ;; \
    esac && \
    if ! command -v $gcc; then \
      apt-get update && apt-get install -y --no-install-recommends "crossbuild-essential-$TARGETARCH"; \
    fi && \
    ln -s "$(command -v $gcc)" /usr/local/bin/target-gcc
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN GOARCH=$TARGETARCH CC=target-gcc make build && mkdir /state
ARG FLUENT_BIT_IMAGE
RUN sh deploy/image/for-host.sh "$FLUENT_BIT_IMAGE" < deploy/image/fluent-bit.conf > /fluent-bit.conf

# With --target plugin, the base image keeps its own configuration and entry point, as Fluent Operator needs.
FROM $FLUENT_BIT_IMAGE AS plugin
COPY --from=build /src/bin/out_kafka_go.so /src/bin/fluent-bit-kafka /fluent-bit/bin/

FROM plugin
COPY --from=build --chown=65532:65532 /state /var/lib/fluent-bit
COPY --from=build /fluent-bit.conf /fluent-bit/etc/fluent-bit.conf
# The configuration's defaults, for an older Fluent Bit; see for-host.sh.
ENV LOG_LEVEL=info KAFKA_TOPIC=logs KAFKA_COMPRESSION=lz4
USER 65532:65532
# The only place that is written to, so the root can be read-only.
VOLUME /var/lib/fluent-bit
EXPOSE 2020 24224
ENTRYPOINT ["/fluent-bit/bin/fluent-bit", "-e", "/fluent-bit/bin/out_kafka_go.so"]
CMD ["-c", "/fluent-bit/etc/fluent-bit.conf"]
