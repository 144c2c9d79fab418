FROM golang:1.26-trixie AS build
# go.mod may ask for a later patch release than a cached image has.
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -buildvcs=false -ldflags="-s -w" -o /out/patchbay .

# Node.js is for the servers that npx starts. Add what your other servers need in an image built on this one.
FROM node:24-trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --create-home patchbay \
    && install -d -o patchbay -g patchbay -m 0700 /var/lib/patchbay
COPY --from=build /out/patchbay /usr/local/bin/patchbay

# Kubernetes can tell only from a number that the user is not root.
USER 10001:10001
WORKDIR /home/patchbay
ENV PATCHBAY_CONFIG=/etc/patchbay/config.yaml PATCHBAY_STATE_DIR=/var/lib/patchbay PATCHBAY_NOTIFY=off
EXPOSE 8080
# tini reaps the processes that servers leave behind. It signals patchbay alone, so servers can finish their calls.
ENTRYPOINT ["tini", "--", "patchbay"]
CMD ["serve", "--http", "0.0.0.0:8080"]
