# Ada's servers.
defaults:
  start: lazy
mcpServers:
  files:
    command: sample-server
    args: [files]
    pin: true
  cloud:
    command: sample-server
    args: [cloud]
    env:
      REGION: "${AWS_REGION}"
  notes:
    command: sample-server
    args: [notes]
    inheritEnv: true # as in cursor; to narrow it, list the variables that the server needs
  off:
    command: sample-server
    inheritEnv: true # as in cursor; to narrow it, list the variables that the server needs
    disabled: true
  wiki:
    url: "http://127.0.0.1:8765/mcp"
