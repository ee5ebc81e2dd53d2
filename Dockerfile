FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# /image is all that the final image holds.
RUN mkdir -p /image/data /image/tmp /image/etc/ssl/certs \
 && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ \
 && CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/parqflow ./cmd/parqflow

FROM scratch
COPY --from=build /image/parqflow /parqflow
COPY --from=build /image/etc /etc
COPY --from=build --chown=65532:65532 /image/data /data
COPY --from=build --chown=65532:65532 /image/tmp /tmp
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 1880
HEALTHCHECK CMD ["/parqflow", "health"]
ENTRYPOINT ["/parqflow"]
CMD ["serve", "--data", "/data", "--listen", ":1880"]
