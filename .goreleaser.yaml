# goreleaser release --snapshot --clean
# builds everything into dist/, and needs syft for the SBOMs. Nothing is published.
version: 2
project_name: lagwatch

env:
  - CGO_ENABLED=0

# The default ends in the commit's hash, by which a package manager takes half of all upgrades for downgrades.
snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

before:
  hooks:
    - mkdir -p bin/completions
    - sh -ec 'for shell in bash zsh fish; do go run -trimpath ./cmd/lagwatch completion $shell >bin/completions/lagwatch.$shell; done'

builds:
  - main: ./cmd/lagwatch
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# Every file's owner, mode and time are given here and in the packages. They would otherwise
# come from the checkout, and two builds of one commit would differ.
archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    builds_info: {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}
    files:
      - src: LICENSE
        info: &archived {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
      - {src: README.md, info: *archived}
      - {src: CHANGELOG.md, info: *archived}
      - {src: SECURITY.md, info: *archived}
      - {src: docs/*.md, info: *archived}
      - {src: docs/images, info: *archived}
      - {src: configs/alertmanager, info: *archived}
      - {src: configs/keda, info: *archived}
      - {src: configs/lagwatch.yaml, info: *archived}
      - {src: configs/team.yaml, info: *archived}
      - {src: configs/lagwatch.schema.json, info: *archived}
      - {src: configs/team.schema.json, info: *archived}
      - {src: configs/prometheus, info: *archived}
      - {src: configs/systemd/lagwatch.service, info: *archived}
      - {src: grafana/dashboards, info: *archived}
      - {src: grafana/provisioning, info: *archived}
      - {src: bin/completions/*, dst: completions, strip_parent: true, info: *archived}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Kafka consumer lag monitor that warns before data is lost
    maintainer: '{{ envOrDefault "PACKAGE_MAINTAINER" "lagwatch" }}'
    license: Apache-2.0
    section: net
    recommends: [ca-certificates]
    mtime: "{{ .CommitDate }}"
    contents:
      - src: configs/systemd/lagwatch.service
        dst: /usr/lib/systemd/system/lagwatch.service
        file_info: &packaged {mode: 0644, mtime: "{{ .CommitDate }}"}
      # The folder is closed to other users, since keys and passwords go there.
      - {dst: /etc/lagwatch, type: dir, file_info: {mode: 0750, group: lagwatch}}
      - {src: configs/systemd/lagwatch.yaml, dst: /etc/lagwatch/lagwatch.yaml, type: config|noreplace, file_info: {mode: 0640, group: lagwatch}}
      - {src: LICENSE, dst: /usr/share/doc/lagwatch/copyright, file_info: *packaged}
      - {src: CHANGELOG.md, dst: /usr/share/doc/lagwatch/CHANGELOG.md, file_info: *packaged}
      - {src: SECURITY.md, dst: /usr/share/doc/lagwatch/SECURITY.md, file_info: *packaged}
      - {src: docs/*.md, dst: /usr/share/doc/lagwatch/docs/, file_info: *packaged}
      - {src: docs/images, dst: /usr/share/doc/lagwatch/docs/images, file_info: *packaged}
      - {src: configs/lagwatch.yaml, dst: /usr/share/lagwatch/lagwatch.yaml, file_info: *packaged}
      - {src: configs/team.yaml, dst: /usr/share/lagwatch/team.yaml, file_info: *packaged}
      - {src: configs/lagwatch.schema.json, dst: /usr/share/lagwatch/lagwatch.schema.json, file_info: *packaged}
      - {src: configs/team.schema.json, dst: /usr/share/lagwatch/team.schema.json, file_info: *packaged}
      - {src: configs/alertmanager, dst: /usr/share/lagwatch/alertmanager, file_info: *packaged}
      - {src: configs/prometheus, dst: /usr/share/lagwatch/prometheus, file_info: *packaged}
      - {src: grafana/dashboards, dst: /usr/share/lagwatch/dashboards, file_info: *packaged}
      - {src: bin/completions/lagwatch.bash, dst: /usr/share/bash-completion/completions/lagwatch, file_info: *packaged}
      - {src: bin/completions/lagwatch.fish, dst: /usr/share/fish/vendor_completions.d/lagwatch.fish, file_info: *packaged}
      - {src: bin/completions/lagwatch.zsh, dst: /usr/share/zsh/vendor-completions/_lagwatch, packager: deb, file_info: *packaged}
      - {src: bin/completions/lagwatch.zsh, dst: /usr/share/zsh/site-functions/_lagwatch, packager: rpm, file_info: *packaged}
      # rpm removes only the folders that a package lists. The type "tree" would list them, but with the checkout's modes.
      - {dst: /usr/share/doc/lagwatch, type: dir}
      - {dst: /usr/share/doc/lagwatch/docs, type: dir}
      - {dst: /usr/share/doc/lagwatch/docs/images, type: dir}
      - {dst: /usr/share/lagwatch, type: dir}
      - {dst: /usr/share/lagwatch/alertmanager, type: dir}
      - {dst: /usr/share/lagwatch/dashboards, type: dir}
      - {dst: /usr/share/lagwatch/prometheus, type: dir}
      - {dst: /usr/share/lagwatch/prometheus/tests, type: dir}
    scripts:
      preinstall: configs/systemd/preinstall.sh
      postinstall: configs/systemd/postinstall.sh
      preremove: configs/systemd/preremove.sh
      postremove: configs/systemd/postremove.sh
    deb:
      predepends: [passwd] # preinstall runs useradd, before a plain dependency need be there
    rpm:
      buildhost: lagwatch # the default is the name of the machine that builds
    overrides:
      rpm: {dependencies: [/usr/sbin/useradd]}

# There is one SBOM for each binary. It is the only code from other projects in an archive or
# a package, and a platform's archive, deb and rpm all hold the same one.
sboms:
  - artifacts: binary
    documents: ["{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}.spdx.json"]
    # The arguments are given, since goreleaser's own may let syft look modules up on the network.
    args: [scan, "file:$artifact", --source-name, "{{ .ProjectName }}", --source-version, "{{ .Version }}", --output, "spdx-json=$document"]
    env:
      - SYFT_CHECK_FOR_APP_UPDATE=false
      - SYFT_GOLANG_SEARCH_REMOTE_LICENSES=false
      - SYFT_GOLANG_USE_PACKAGES_LIB=false

checksum:
  algorithm: sha256

release:
  disable: true
changelog:
  disable: true
