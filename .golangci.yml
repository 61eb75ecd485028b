version: "2"

run:
  build-tags: [e2e, otlp, long]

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
            - {pkg: lagwatch/collector/lagtest, desc: only tests use the scripted cluster}

        # The layers of docs/architecture.md, from the bottom up. Each lists what it may import of this module, and lists
        # only packages that have a layer below it. So what a package cannot import, it cannot reach through another.
        helpers:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/store/**", "!$test"]
          allow: [lagwatch/internal/setting$, lagwatch/internal/text$]
          deny: &above
            - {pkg: lagwatch/, desc: a package imports only those below it in docs/architecture.md}
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow: [lagwatch/internal/store/pages$]
          deny: *above
        kafka:
          list-mode: lax
          files: ["**/collector/kafka/**", "!$test"]
          allow: [lagwatch/internal/setting$, lagwatch/internal/text$]
          deny: *above
        logs:
          list-mode: strict
          files: ["**/collector/logs/*.go", "!$test"]
          allow: [$gostd]
          deny:
            - {pkg: net, desc: collector/logs does no I/O}
        health:
          list-mode: lax
          files: ["**/collector/health/**", "!$test"]
          allow: [lagwatch/internal/setting$, lagwatch/collector/logs$, lagwatch/collector/health/]
          deny: *above
        connect:
          list-mode: lax
          files: ["**/collector/connect/*.go", "!$test"]
          allow: [lagwatch/internal/setting$, lagwatch/internal/text$, lagwatch/internal/outbound$, lagwatch/collector/logs$]
          deny: *above
        state-and-recent:
          list-mode: lax
          files: ["**/collector/{state,recent}/*.go", "!$test"]
          allow: [lagwatch/internal/store$, lagwatch/collector/logs$, lagwatch/collector/health$]
          deny: *above
        recording:
          list-mode: lax
          files: ["**/collector/recording/*.go", "!$test"]
          allow: [lagwatch/collector/logs$]
          deny: *above
        collector:
          list-mode: lax
          files: ["**/collector/*.go", "!$test"]
          allow:
            - lagwatch/internal/setting$
            - lagwatch/internal/text$
            - lagwatch/internal/outbound$
            - lagwatch/collector/kafka$
            - lagwatch/collector/logs$
            - lagwatch/collector/health
            - lagwatch/collector/connect$
            - lagwatch/collector/recording$
          deny: *above
        wording:
          list-mode: lax
          files: ["**/alert/wording/*.go", "!$test"]
          allow: [lagwatch/internal/text$, lagwatch/collector/logs$, lagwatch/collector/health$]
          deny: *above
        notify:
          list-mode: lax
          files: ["**/alert/notify/*.go", "!$test"]
          allow: [lagwatch/internal/setting$, lagwatch/internal/text$, lagwatch/internal/outbound$, lagwatch/alert/wording$]
          deny: *above
        alert:
          list-mode: lax
          files: ["**/alert/*.go", "!$test"]
          allow:
            - lagwatch/internal/setting$
            - lagwatch/internal/text$
            - lagwatch/internal/outbound$
            - lagwatch/collector/logs$
            - lagwatch/collector/health$
            - lagwatch/alert/wording$
            - lagwatch/alert/notify$
          deny: *above
        route:
          list-mode: lax
          files: ["**/alert/route/*.go", "!$test"]
          allow:
            - lagwatch/internal/setting$
            - lagwatch/internal/text$
            - lagwatch/collector/health$
            - lagwatch/alert/wording$
            - lagwatch/alert/notify$
            - lagwatch/alert$
          deny: *above
        history:
          list-mode: lax
          files: ["**/alert/history/*.go", "!$test"]
          allow: [lagwatch/collector/logs$, lagwatch/collector/health$, lagwatch/alert/notify$, lagwatch/alert$]
          deny: *above
        engine:
          list-mode: lax
          files: ["**/alert/engine/*.go", "!$test"]
          allow: [lagwatch/internal/, lagwatch/collector/logs$, lagwatch/collector/health$, lagwatch/collector/recent$, lagwatch/alert]
          deny: *above
        exporter:
          list-mode: lax
          files: ["**/exporter/*.go", "!$test"]
          allow:
            - lagwatch/internal/setting$
            - lagwatch/internal/text$
            - lagwatch/internal/outbound$
            - lagwatch/collector/logs$
            - lagwatch/collector/health$
          deny: *above
        statefile:
          list-mode: lax
          files: ["**/app/statefile/*.go", "!$test"]
          allow: [lagwatch/internal/store$]
          deny: *above
        # These two also hold for a package that has no layer yet.
        below-the-program:
          files: ["**/{exporter,alert,collector}/**", "!$test"]
          deny:
            - {pkg: lagwatch/app, desc: the program wires the parts together}
        below-the-readers:
          files: ["**/collector/**", "!$test"]
          deny:
            - {pkg: lagwatch/alert, desc: reports flow from the collector to their readers}
            - {pkg: lagwatch/exporter, desc: reports flow from the collector to their readers}

        pure:
          files: ["**/collector/logs/*.go", "**/collector/health/**", "**/alert/*.go", "**/alert/{wording,route,history}/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: they do no I/O}
            - {pkg: os, desc: they do no I/O}
            - {pkg: lagwatch/internal/store, desc: the daemon persists what they give it}
        polls-are-batched:
          files: ["**/collector/*.go", "**/collector/kafka/*.go", "!$test"]
          deny:
            - {pkg: github.com/twmb/franz-go/pkg/kadm, desc: a poll sends batched kmsg requests}
        readers-never-ask-kafka:
          files: ["**/exporter/**", "**/alert/**", "**/collector/{recent,state}/**", "**/app/{web,view,postmortem}/**", "**/internal/store/**", "!$test"]
          deny:
            - {pkg: github.com/twmb/franz-go, desc: they present a report and send Kafka nothing}
            - {pkg: lagwatch/collector/kafka, desc: they present a report and send Kafka nothing}
            - {pkg: lagwatch/collector$, desc: they present a report and send Kafka nothing}
        replays-contact-nothing:
          files: ["**/app/replay/**", "!$test"]
          deny:
            - {pkg: net, desc: a replay contacts nothing}
            - {pkg: lagwatch/alert/engine, desc: a replay contacts nothing}
        pages-know-no-wiring:
          files: ["**/app/{web,view,postmortem}/**", "!$test"]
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
