# patchbay's config. Its variables come from the Secret named patchbay.
logFormat: json
http:
  publicUrl: https://mcp.example.com/mcp
  drainTimeout: 20s # if you raise it, raise terminationGracePeriodSeconds in deployment.yaml as much
  tokens:
    - {name: team, token: "${TEAM_TOKEN}"}
mcpServers: {}
