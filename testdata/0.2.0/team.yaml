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
