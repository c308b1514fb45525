KUBE = KUBEBUILDER_ASSETS="$$(scripts/tools kube)"
LINT = "$$(scripts/tools lint)"

.PHONY: test lint api gate race exact examples cert-manager conformance compat zoo campaign fuzz bench dist

test:
	go test ./...

# The linter's cache holds absolute paths. Shared with a checkout that has gone, it makes nolint lines fail.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint
lint:
	go vet ./...
	cd examples && go vet ./...
	$(LINT)/golangci-lint run
	lint=$(LINT) && cd examples && "$$lint/golangci-lint" run
	cd examples/certmanager && go vet ./...
	lint=$(LINT) && cd examples/certmanager && "$$lint/golangci-lint" run
	$(LINT)/actionlint .github/workflows/*.yaml deploy/explore-matrix.yaml

api:
	scripts/check-api

gate:
	go run ./cmd/simrun scenarios/catalog

race:
	go test -race -vet=off ./sim ./sim/envtest ./internal/runtime/bubble

PACKAGES = ./...
exact:
	go run ./cmd/simrun test -vet=off $(PACKAGES)

examples:
	cd examples && go test ./...

# It is a module of its own, since cert-manager brings in much that nothing else needs.
cert-manager:
	go run ./cmd/simrun test -C examples/certmanager -vet=off -v .

conformance:
	$(KUBE) CONFORMANCE_REQUESTS=11500 go test ./internal/testing/conformance -count=1 -v -timeout 30m
	$(KUBE) go test ./internal/kube/clients -run RealServers -count=1 -v
	$(KUBE) go test ./internal/kube/standin -run RealControlPlane -count=1 -v -timeout 20m

compat:
	scripts/compat

zoo:
	go test ./internal/testing/zoo -run EveryBug -count=1 -v -timeout 1h
	ZOO_RUNS=2000 go test ./internal/testing/zoo/world -run EveryBug -count=1 -v -timeout 1h

campaign:
	RECONSIM_SEEDS=1000 go test ./sim -run SameSeed -count=1 -v -timeout 1h
	RECONSIM_PROPERTY_CASES=2000 RECONSIM_SUBJECT_RUNS=2000 go test ./internal/testing/bundled -count=1 -v -timeout 4h
	go run ./cmd/simrun build -o bin/zoorun ./internal/testing/zoo/zoorun
	bin/zoorun explore internal/testing/zoo/scenarios internal/testing/zoo/world/scenarios --runs 2000
	ZOO_RUNS=600 go test ./internal/testing/zoo -run 'Shards|OneReport' -count=1 -timeout 2h
	ZOO_RUNS=600 go test ./internal/explore -run CorrectControllers -count=1 -timeout 1h
	cd examples && go test . -run SameSeed -pairs 200 -count=1 -v -timeout 2h

fuzz:
	go test ./scenarios -run '^$$' -fuzz FuzzLoad -fuzztime 1m -fuzzminimizetime 0
	go test ./replay -run '^$$' -fuzz FuzzRead -fuzztime 1m -fuzzminimizetime 0

bench:
	scripts/bench-operators
	$(KUBE) go test -p 1 ./internal/testing/bench ./internal/testing/zoo -run '^$$' -bench 'Converge|Calls|LongRun|LeaderElection|NamedQueues|Scale|Drain|Explore|Show' -benchtime 1x -timeout 1h

dist:
	scripts/dist
