version: 2
project_name: patchbay

env:
  - CGO_ENABLED=0

before:
  hooks:
    - mkdir -p .cache/completions
    - sh -c 'for shell in bash zsh fish powershell; do go run -trimpath . completion $shell > .cache/completions/patchbay.$shell || exit; done'
    - mv .cache/completions/patchbay.powershell .cache/completions/patchbay.ps1

snapshot: # which would otherwise take its version from the last tag
  version_template: 0.2.0-snapshot.{{ .ShortCommit }}

builds:
  - goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X patchbay/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - config.schema.json
      - config.yaml.example
      - deploy
      - docs
      - src: .cache/completions/*
        dst: completions

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: One MCP server that runs all your others
    maintainer: The patchbay authors
    license: MIT
    section: utils
    recommends: [ca-certificates]
    scripts:
      postinstall: deploy/apparmor/postinstall.sh
      postremove: deploy/apparmor/postremove.sh
    contents:
      - {src: deploy/apparmor/patchbay, dst: /usr/share/patchbay/apparmor-profile}
      - {src: deploy/patchbay@.service, dst: /usr/lib/systemd/system/patchbay@.service}
      - {src: .cache/completions/patchbay.bash, dst: /usr/share/bash-completion/completions/patchbay}
      - {src: .cache/completions/patchbay.zsh, dst: /usr/share/zsh/vendor-completions/_patchbay}
      - {src: .cache/completions/patchbay.fish, dst: /usr/share/fish/vendor_completions.d/patchbay.fish}
      # Laid out as in the repository, so that the links between the pages hold.
      - {src: LICENSE, dst: /usr/share/doc/patchbay/copyright}
      - {src: README.md, dst: /usr/share/doc/patchbay/README.md}
      - {src: config.schema.json, dst: /usr/share/doc/patchbay/config.schema.json}
      - {src: config.yaml.example, dst: /usr/share/doc/patchbay/config.yaml.example}
      - {src: deploy, dst: /usr/share/doc/patchbay/deploy, type: tree}
      - {src: docs, dst: /usr/share/doc/patchbay/docs, type: tree}
