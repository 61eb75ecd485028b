version: "2"

run:
  build-tags: [e2e, long]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - zerologlint
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: unsafe, desc: the code stays memory-safe}
        product:
          files: ["!$test", "!**/test/**"]
          deny:
            - {pkg: lagwatch/test, desc: only tests use the harness}
            - {pkg: lagwatch/collector/lag/lagtest, desc: only tests use the scripted cluster}
        lag-is-pure:
          list-mode: strict
          files: ["**/collector/lag/*.go", "!$test"]
          allow: [$gostd]
          deny:
            - {pkg: net, desc: collector/lag does no I/O}
            - {pkg: os, desc: collector/lag does no I/O}
        verdicts-and-routing-are-pure:
          files: ["**/collector/health/*.go", "**/alert/*.go", "**/alert/route/*.go", "**/alert/incident/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: they do no I/O}
            - {pkg: os, desc: they do no I/O}
            - {pkg: lagwatch/internal/store, desc: the daemon persists what they give it}
        collector-knows-no-reader:
          files: ["**/collector/*.go", "**/collector/health/*.go", "**/collector/kafka/*.go", "!$test"]
          deny:
            - {pkg: lagwatch/alert, desc: reports flow from the collector to their readers}
            - {pkg: lagwatch/exporter, desc: reports flow from the collector to their readers}
            - {pkg: lagwatch/app/web, desc: reports flow from the collector to their readers}
            - {pkg: lagwatch/internal/store, desc: the daemon persists what a report gives it}
            - {pkg: github.com/twmb/franz-go/pkg/kadm, desc: a poll sends batched kmsg requests}
        readers-never-ask-kafka:
          files: ["**/exporter/*.go", "**/alert/*.go", "**/alert/*/*.go", "**/alert/engine/*.go", "**/app/web/*.go", "**/app/view/*.go", "**/internal/store/*.go", "!$test"]
          deny:
            - {pkg: github.com/twmb/franz-go, desc: they present a report and send Kafka nothing}
            - {pkg: lagwatch/collector/kafka, desc: they present a report and send Kafka nothing}
            - {pkg: lagwatch/collector$, desc: they present a report and send Kafka nothing}
        parts-know-no-wiring:
          files: ["**/collector/**", "**/exporter/**", "**/alert/**", "**/collector/kafka/**", "**/app/web/**", "**/app/view/**", "**/internal/store/**", "!$test"]
          deny:
            - {pkg: lagwatch/app/config, desc: each package owns its options and config composes them}
            - {pkg: lagwatch/app/daemon, desc: the daemon wires the parts together}
            - {pkg: lagwatch/app/demo, desc: the demo wires the parts together}
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      - {path: _test\.go$, linters: [unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lagwatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
