# Needs only Go and make. The Kubernetes binaries of the test bed are found, or installed into a cache, on first use.

# RACE=1 runs the tests, and the binary that they drive, under the race detector.
RACE ?=
TESTFLAGS ?=
# What make test runs. The longest packages come first, so that the short ones fill the end.
PACKAGES ?= ./test/e2e/pass ./test/... ./...

# Every go command gets the flag, the linter's and those that tests run included, so that nothing is compiled twice.
ifneq ($(RACE),)
export GOFLAGS := $(shell go env GOFLAGS) -race
export GORACE ?= atexit_sleep_ms=0
endif

.PHONY: help build demo playground test test-unit interop lint testbed bench chaos dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/remesh
	go build -o bin/remesh ./cmd/remesh

testbed: ## Find or install etcd and the Kubernetes control plane
	@go run ./test/testbed/cmd/install >/dev/null

bin/demo: testbed
	go build -o $@ ./test/demo

demo: build bin/demo ## Upgrade and rotate a small shop on a local control plane
	@bin/demo -remesh bin/remesh

playground: build bin/demo ## Leave that cluster up, with stale workloads, until Ctrl-C
	@bin/demo -remesh bin/remesh -playground

# -count 1, since Go's test cache does not see the sources of the programs that the tests under test/ build.
# -vet off, since make lint vets. Under -short, a test outside test/e2e skips itself if it needs a cluster.
test-unit: ## Run the tests that need no cluster; installs nothing
	go test -short -vet off $(TESTFLAGS) $$(go list -e ./... | grep -v "^$$(go list -m)/test/")
	go test -short -vet off -count 1 $(TESTFLAGS) $$(go list -e ./test/... | grep -v /test/e2e/)

test: testbed ## Run the unit tests and the end-to-end suite
	go build -ldflags='-s -w' -o bin/e2e/remesh ./cmd/remesh
	E2E_BINARY='$(CURDIR)/bin/e2e/remesh' go run ./test/testbed/cmd/share \
	  go test -count 1 -vet off -p 4 -parallel 4 -timeout 30m $(TESTFLAGS) $(PACKAGES)

interop: testbed ## Check against the JavaScript CloudEvents SDK; needs Node and npm
	sh .ci/interop

# See go run ./bench -h for what BENCHFLAGS can choose.
bench: testbed ## Measure remesh beside its baselines; takes an hour and 12 GiB
	go run ./bench $(BENCHFLAGS)

SEEDS ?= 20
FIRST ?= 1

chaos: testbed ## Mix faults with kill -9, for SEEDS seeds from FIRST on
	go test -count 1 -parallel 2 -timeout $$(( $(SEEDS) * 3 + 5 ))m -v -run TestChaos ./test/e2e/faults -chaos.seeds $(SEEDS) -chaos.first $(FIRST)

lint: ## Check formatting, vet, go.mod and golangci-lint (which must be on PATH)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	go mod tidy -diff
	golangci-lint run ./...

DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# Static binaries that hold no path of this machine. The test overrides it, to reuse what is compiled already.
DIST_ENV ?= CGO_ENABLED=0 GOFLAGS=-trimpath

dist: ## Build the release into dist/: archives, the Helm chart and checksums
	go run ./tools/dist -env '$(DIST_ENV)' -out '$(DIST)' -platforms '$(PLATFORMS)'
