#!/bin/bash
# Usage: write.sh PATCHBAY FOLDER
# Has a build of patchbay write a file of each stored format, and copies them to a new folder.
# It needs Linux and Python 3, and runs in a mount namespace whose /home is empty.
set -eu
if [ "${3-}" != inside ]; then
	exec unshare --map-root-user --mount bash "$0" "$1" "$2" inside
fi
mkdir "$2"
exec 3<"$1" 4<"$(dirname "$0")/samples.py"
python=$(python3 -c 'import sys; print(sys.executable)')
cd "$2"
mount -t tmpfs tmpfs /home

export HOME=/home/ada
export PATH=$HOME/bin:$PATH PATCHBAY_CONFIG=$HOME/config.yaml PATCHBAY_STATE_DIR=$HOME/state
export BROWSER=sample-browser AWS_REGION=us-east-1
mkdir -p ~/bin ~/.cursor
cat <&3 >~/bin/patchbay
cat <&4 >~/samples.py
printf '#!/bin/sh\nexec "%s" ~/samples.py stdio "$1"\n' "$python" >~/bin/sample-server
printf '#!/bin/sh\n"%s" ~/samples.py browse "$1" &\n' "$python" >~/bin/sample-browser
chmod +x ~/bin/*
"$python" ~/samples.py http 2>/dev/null &
trap "kill $!" EXIT
until (: </dev/tcp/127.0.0.1/8765) 2>/dev/null; do sleep 0.1; done

cat >~/config.yaml <<'END'
# Ada's servers.
defaults:
  start: lazy
mcpServers:
  files:
    command: sample-server
    args: [files]
    pin: true
END
cat >~/.cursor/mcp.json <<'END'
{
  "mcpServers": {
    "notes": {"command": "sample-server", "args": ["notes"]},
    "off": {"command": "sample-server", "disabled": true}
  },
  "other": 1
}
END
mkdir cursor
cp ~/.cursor/mcp.json cursor/before.json
(
	cd ~
	patchbay add cloud --env 'REGION=${AWS_REGION}' -- sample-server cloud
	patchbay install cursor
	patchbay add wiki http://127.0.0.1:8765/mcp
	patchbay login wiki </dev/null
	patchbay check
	patchbay call wiki__read || true # it is refused, which notes the missing scope in the login
)

cat >~/team.yaml <<'END'
# The servers of Ada's team.
history: disk
scripts: {maxCalls: 20}
http:
  publicUrl: http://127.0.0.1:8766/mcp
  tokens:
    - {name: ada, token: sample-token-for-ada-only, variables: {KEY: "${file:ada.key}"}, rateLimit: 100/m}
    - {name: ben, token: sample-token-for-ben-only}
mcpServers:
  notes:
    command: sample-server
    args: [notes]
    overrides:
      read: {name: look, fixed: {zone: north}}
  diary:
    command: sh
    args: [-c, 'echo kept >~/entry']
    env: {KEY: "${user:KEY}"}
    scope: user
    restart: false
    sandbox: {network: none}
  wiki:
    url: http://127.0.0.1:8765/mcp
    scope: user
END
echo sample-key >~/ada.key
(
	cd ~
	patchbay serve --config team.yaml --http 127.0.0.1:8766 &
	trap "kill $!; wait" EXIT
	until (: </dev/tcp/127.0.0.1/8766) 2>/dev/null; do sleep 0.1; done
	"$python" samples.py team
)

cp ~/.cursor/mcp.json cursor/after.json
cp ~/{config.yaml,team.yaml,ada.key} .
cp -r ~/state .
rm -r state/run
find state \( -name '*lock' -o -name '*.reserve' \) -delete
find state -type d -empty -delete
