GOLANGCI_VERSION := v2.12.2
GOVULNCHECK_VERSION := v1.11.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lagwatch
GOLANGCI ?= $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
GOVULNCHECK ?= $(TOOLS)/govulncheck-$(GOVULNCHECK_VERSION)/govulncheck

.PHONY: build test race lint vet vulncheck e2e otlp long bench recordings generate

build: ## bin/lagwatch, statically linked
	CGO_ENABLED=0 go build -trimpath -o bin/lagwatch ./cmd/lagwatch

test: ## needs only Go
	go test ./...

race:
	go test -race ./...

# The linter's cache holds findings with their files' paths, so each checkout
# has its own. A shared one reports findings in another checkout's files, even
# those that a nolint comment excuses, once that checkout is deleted.
lint: $(GOLANGCI)
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache $(GOLANGCI) run

vet:
	go vet -tags e2e,otlp,long ./...

# Only the program is scanned, as it is built, since nothing else is shipped. The standard
# library that is judged is that of the Go on PATH. VULNDB names another database by its URL.
vulncheck: $(GOVULNCHECK) ## known vulnerabilities that lagwatch's code can reach
	CGO_ENABLED=0 $(GOVULNCHECK) $(if $(VULNDB),-db $(VULNDB)) ./cmd/lagwatch

# These tests mostly wait, so more of them run at once than there are cores.
e2e: ## on real Kafka, Prometheus, Alertmanager and Chromium; see docs/testing.md
	go test -tags e2e -count=1 -parallel 6 -timeout 30m $(TEST_FLAGS) ./test/e2e

otlp: ## the push, into the Prometheus that PROMETHEUS3 names
	go test -tags e2e,otlp -count=1 -run '^TestOTLP' $(TEST_FLAGS) ./test/e2e

long: ## the soak, the faults on three brokers, and packaging
	go test -tags long -count=1 -p 1 -timeout 60m -run '^TestLong' $(TEST_FLAGS) ./...

bench:
	go test -run '^$$' -bench 'Cost/$(BENCH)' -benchtime 1x -timeout 2h ./test/bench -args $(BENCH_FLAGS)

# Each scene is kept only if its replay is what the daemon sent. Read the diff of the .txt files.
recordings: ## test/recordings, from real brokers and clients
	go test -tags e2e,long -count=1 -parallel 6 -timeout 30m ./test/e2e -record $(CURDIR)/test/recordings/testdata \
		-run '^Test(Cause|Verdict[A-Z]|Words|KafkaConnect|StreamsGroup|ShareGroupLag|LongFlink)' $(TEST_FLAGS)
	go test ./test/recordings -update

generate: ## the dashboards, the metric table, the served runbook, the schemas and the chart's rules
	go generate ./...

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(GOVULNCHECK):
	GOBIN=$(@D) go install golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION)
