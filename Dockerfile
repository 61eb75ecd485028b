ARG GO_IMAGE=golang:1.26

# Go cross-compiles, so this stage runs natively whatever the target is.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /image/usr/bin/lagwatch ./cmd/lagwatch
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -D -m 644 LICENSE /image/usr/share/doc/lagwatch/LICENSE && \
    install -d -m 1777 /image/tmp && \
    install -d /image/var/lib /state

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /state /var/lib/lagwatch
USER 65532:65532
# XDG_STATE_HOME moves only the default data_dir, so a configured one still holds.
ENV PATH=/usr/bin XDG_STATE_HOME=/var/lib LAGWATCH_WEB_LISTEN_ADDRESS=:9308
VOLUME /var/lib/lagwatch
EXPOSE 9308
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s CMD ["/usr/bin/lagwatch", "health"]
ENTRYPOINT ["/usr/bin/lagwatch"]
CMD ["run"]
