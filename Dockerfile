FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags nomsgpack -ldflags "-s -w -X main.version=$(bash scripts/version)" -o /handoff ./cmd/handoff

# Agents can use the toolchains in this image. Build on it to add those that your repositories need.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git make openssh-client ripgrep \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 handoff \
    && install -d -o handoff -m 700 /data
COPY --from=build /handoff /usr/local/bin/handoff
USER 10001
ENV HANDOFF_DATA_DIR=/data HANDOFF_ADDR=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["handoff"]
CMD ["serve"]
