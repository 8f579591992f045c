# Every target installs what it needs, and says so first.

VERSION ?= $(shell scripts/version)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)
NODE_MODULES := playwright/node_modules/.package-lock.json

export CGO_ENABLED := 0
# Gin's MessagePack codec is unused, and large.
BUILD := go build -tags nomsgpack -ldflags "-X main.version=$(VERSION)" -o bin/

.PHONY: run demo build bench dist test-dist test-sdks test test-live test-quick chaos fuzz catalogue fmt lint test-go test-unprivileged test-browser runtime-tools test-tools

run: runtime-tools
	$(BUILD) ./cmd/handoff
	@exec bin/handoff serve

demo: runtime-tools build
	@exec bin/demo

build:
	$(BUILD) ./cmd/...

# BENCH picks some, as in BENCH=Webhooks or BENCH=Features//rewind.
bench: runtime-tools
	@scripts/bench '$(value BENCH)'

dist:
	scripts/dist $(VERSION) $(PLATFORMS)

# Apart from `test`, since each way to install compiles everything again.
test-dist: runtime-tools dist
	go test -tags dist -count=1 -timeout=20m ./e2e -run DoesTheMainJob

# Apart from `test`, since it needs Python, a JDK and Maven, and installing the three SDKs takes about a minute.
SDKS := $(CURDIR)/.tools/sdks
test-sdks: runtime-tools build
	go build -C e2e/testdata/sdks/go -o $(SDKS)/go-client
	python3 -m venv $(SDKS)/python
	$(SDKS)/python/bin/pip install --quiet -r e2e/testdata/sdks/python/requirements.txt
	rm -rf $(SDKS)/java
	mvn --quiet -f e2e/testdata/sdks/java dependency:copy-dependencies -DoutputDirectory=$(SDKS)/java
	go test -tags sdks -count=1 ./e2e -run TestTheOfficialSDKs -binary=$(CURDIR)/bin/handoff

# The compiler, the linker and the linters spend a quarter of their time collecting garbage.
test: export GOGC := 300
# Tests need no debugger's tables, and without paths two clones share one build cache.
test: export GOFLAGS := $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false
test: lint test-go test-unprivileged test-browser

# The slowest packages go first, so that no core is idle at the end.
SLOWEST := ./internal/workspace ./internal/session ./internal/trigger ./web ./internal/store
PACKAGES = $(SLOWEST) $$(go list ./... | grep -v /e2e$$)

# Go's test cache reruns only the packages that a change affects.
test-quick: runtime-tools $(NODE_MODULES)
	go test -vet=off -short $(PACKAGES)

# Each suite names its tests TestLive..., and reads its address and key from the environment. LIVE picks one.
LIVE ?= ./internal/github/contract ./internal/model/contract
test-live:
	HANDOFF_LIVE=1 go test -count=1 -v -timeout=30m -run '^TestLive' $(LIVE)

# `test` has the short form. A SEED of 0 picks one, and the test prints it.
SEED ?= 0
TASKS ?= 500
chaos: test-tools
	go test -count=1 -v -timeout=0 ./e2e -run '^TestChaos$$' -chaos.seed=$(SEED) -chaos.tasks=$(TASKS) \
		-chaos.image -chaos.engine

# `test` runs only the seeds. A finding is saved in the package's testdata/fuzz, and is a seed from then on.
FUZZ ?= Fuzz
FUZZTIME ?= 30s
fuzz:
	@git grep --untracked -oE '^func Fuzz\w+' -- '*_test.go' | grep -E '$(FUZZ)' | sed -E 's|/[^/]*:func | |' | \
		xargs -r -L1 sh -c 'echo "$$0 $$1"; go test "./$$0" -run "^$$" -fuzz "^$$1$$" -fuzztime $(FUZZTIME)'

# Rewrites the bundled models' prices and abilities from their sources. It needs npm and unzip.
catalogue:
	node scripts/update-catalogue.mjs

fmt: $(LINT) $(NODE_MODULES)
	$(LINT) fmt ./...
	cd playwright && npm run --silent format

# The race detector needs cgo; the product does not. It leaves out SQLite's translated C, where it would spend most of
# its time. Leave out no package that uses sync.Map: its copy would hide that type's locking from the whole program.
# Only tests use the OpenAPI validator and the providers' SDKs, which compile in half the time without inlining.
UNWATCHED := -race=false -d=checkptr=0
RACE := CGO_ENABLED=1 GOFLAGS="$$(go env GOFLAGS) -race -tags=nomsgpack -gcflags=modernc.org/...=-d=checkptr=0 \
	'-gcflags=modernc.org/libc=$(UNWATCHED)' '-gcflags=modernc.org/sqlite/lib=$(UNWATCHED)' \
	'-gcflags=github.com/pb33f/...=-l -dwarf=false' \
	'-gcflags=github.com/openai/...=-N -l' '-gcflags=github.com/anthropics/...=-N -l'"

# The linters compile with the tests' flags, so that each package is compiled once for both.
lint: test-tools $(LINT) $(NODE_MODULES)
	$(RACE) go vet ./...
	$(RACE) $(LINT) run ./...
	cd playwright && npm run --silent typecheck && npm run --silent lint

GO_TEST := scripts/with-services go test -vet=off -count=1 -parallel=4 -timeout=12m
# The race detector makes the binary several times slower, so of the end-to-end tests it watches those in which the
# most happens at once. RACED=. has it watch them all.
RACED ?= ^TestChaos$$|WhicheverNode|AStopEnds
# Without this, each raced test binary sleeps for a second when it exits.
test-go: export GORACE := atexit_sleep_ms=0
test-go: test-tools build $(NODE_MODULES)
	$(RACE) $(GO_TEST) -p 3 $(PACKAGES)
	$(RACE) $(GO_TEST) ./e2e -run '$(RACED)'
	$(GO_TEST) -tags nomsgpack ./e2e -skip '$(RACED)' -binary=$(CURDIR)/bin/handoff

test-unprivileged: test-tools build $(NODE_MODULES)
	scripts/test-unprivileged

test-browser: test-tools build $(NODE_MODULES)
	cd playwright && npm test

runtime-tools:
	@scripts/install-missing bwrap rg git runc newuidmap

test-tools: runtime-tools
	@scripts/install-missing gcc curl git-lfs ssh-keygen postgres redis-server node npm chromium mmdebstrap
	@scripts/test-images .tools/images
	@scripts/test-engines .tools/engines

$(LINT):
	@echo "Building golangci-lint $(LINT_VERSION) into .tools/"
	GOBIN=$(CURDIR)/.tools go install -gcflags='github.com/...=-N -l' -ldflags=-w \
		github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .tools/golangci-lint $@

$(NODE_MODULES): playwright/package-lock.json | test-tools
	cd playwright && npm ci --ignore-scripts --no-audit --no-fund
