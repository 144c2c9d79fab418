#!/usr/bin/env bash
# Installs what `go test -tags interop ./interop` runs into .cache/.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=$PWD/.cache

node_major=24
servers=2026.8.31
conformance=0.2.0-alpha.12
go_sdk=v1.8.0
inspector=2.12.0
mcporter=0.12.3
gemini=0.72.0
codex=0.177.3
claude_code=2.1.358
opencode=1.19.5
pi=1.11.0
registry=v1.8.1
python=3.13

# from_conda FOLDER ADVICE PACKAGE... installs into .cache/FOLDER. Without micromamba it prints the advice, and fails.
from_conda() {
  if ! command -v micromamba >/dev/null; then
    echo "$2" >&2
    exit 1
  fi
  micromamba create -y -q -p "$cache/$1" -c conda-forge "${@:3}"
}

# The tests look for Node in the same order.
PATH=$cache/node/bin:$PATH
if ! node -e "process.exit(parseInt(process.versions.node) >= $node_major ? 0 : 1)" 2>/dev/null; then
  from_conda node \
    "The interop tests need Node.js $node_major or later. Put it on PATH, or install micromamba, and run this again." \
    "nodejs=$node_major"
  hash -r
fi

# The packages of Claude Code and opencode need a script to find their binary, so the platform's own are installed.
platform=$(node -p 'process.platform + "-" + process.arch')

npm install --prefix "$cache/npm" --save-exact --no-package-lock --ignore-scripts --no-audit --no-fund \
  "@modelcontextprotocol/server-everything@$servers" \
  "@modelcontextprotocol/server-filesystem@$servers" \
  "@modelcontextprotocol/server-memory@$servers" \
  "@modelcontextprotocol/conformance@$conformance" \
  "@modelcontextprotocol/inspector@$inspector" \
  "mcporter@$mcporter" \
  "@google/gemini-cli@$gemini" \
  "@openai/codex@$codex" \
  "@anthropic-ai/claude-code-$platform@$claude_code" \
  "opencode-$platform@$opencode" \
  "@earendil-works/pi-coding-agent@$pi"
ln -sf "../@anthropic-ai/claude-code-$platform/claude" "$cache/npm/node_modules/.bin/claude"
ln -sf "../opencode-$platform/bin/opencode" "$cache/npm/node_modules/.bin/opencode"

# Debian's package is only unpacked, so no service is set up. Elsewhere, put nginx on PATH.
if ! PATH=$cache/nginx/usr/sbin:$PATH command -v nginx >/dev/null; then
  mkdir -p "$cache/nginx"
  (
    cd "$cache/nginx"
    apt-get download nginx || { apt-get update && apt-get download nginx; }
    dpkg-deb --extract nginx_*.deb .
  )
fi

# Chromium needs many libraries, so it is installed for real. Elsewhere than on Debian, put chromium on PATH.
if ! command -v chromium >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium
fi

# The test starts its own keyring, on its own bus.
if ! command -v gnome-keyring-daemon >/dev/null || ! command -v dbus-daemon >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends gnome-keyring dbus-daemon
fi

GOBIN=$cache/bin go install "github.com/modelcontextprotocol/go-sdk/conformance/everything-server@$go_sdk"

# The tests look for PostgreSQL in the same places.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null &&
  ! PATH=$cache/postgres/bin:$PATH command -v initdb >/dev/null; then
  from_conda postgres "The interop tests need PostgreSQL. Install it, or micromamba, and run this again." postgresql
fi

# The sandbox's tests need uv, and a Python that lies outside the system's folders.
if [[ $(uname) == Linux && ! -x $cache/python/bin/uvx ]]; then
  from_conda python \
    "The interop tests need uv and Python $python under .cache/python. Install micromamba, and run this again." \
    uv "python=$python"
fi

# The MCP registry's speed does not matter, so it is compiled with the least work. The standard library is left out of
# that, since the tests have compiled it already.
if [[ $(go version -m "$cache/bin/registry" 2>/dev/null) != *"/registry"$'\t'"$registry"$'\t'* ]]; then
  GOBIN=$cache/bin GOGC=off GOMEMLIMIT=1GiB go install -ldflags=-s \
    -gcflags={github.com,golang.org,google.golang.org,go.opentelemetry.io,gopkg.in}'/...=-N -l -dwarf=false' \
    "github.com/modelcontextprotocol/registry/cmd/registry@$registry"
fi
