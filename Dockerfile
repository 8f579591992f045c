FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags nomsgpack -ldflags "-s -w -X main.version=$(bash scripts/version)" -o /handoff ./cmd/handoff

# Tasks that have no image of their own use the toolchains in this one. JavaScript actions and engines need its
# Node.js, and the agent's browser needs Chromium.
FROM node:24-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates chromium curl git git-lfs make openssh-client ripgrep runc uidmap \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 handoff \
    && echo handoff:100000:65536 | tee /etc/subuid /etc/subgid \
    && find / -xdev -type f -perm /6000 ! -name 'new[ug]idmap' -exec chmod ug-s {} + \
    && install -d -o handoff -m 700 /data
COPY --from=build /handoff /usr/local/libexec/handoff
# Podman gives added capabilities to an ordinary user too. Only newuidmap may have them, and bubblewrap refuses them.
RUN printf '#!/bin/sh\nexec setpriv --inh-caps=-all /usr/local/libexec/handoff "$@"\n' > /usr/local/bin/handoff \
    && chmod 755 /usr/local/bin/handoff
USER 10001
ENV HANDOFF_DATA_DIR=/data HANDOFF_ADDR=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["handoff"]
CMD ["serve"]
