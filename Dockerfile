# Builds for amd64 and arm64 without emulation: Go cross-compiles, and the last stage runs nothing.
ARG GO_IMAGE=docker.io/library/golang:1.26
FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
# The binary embeds the time zones that REMESH_WINDOW names.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags '-s -w' -o /out/remesh ./cmd/remesh

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/remesh-dev/remesh \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/remesh /src/LICENSE /
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/remesh"]
CMD ["serve"]
