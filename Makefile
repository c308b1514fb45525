KUBE = KUBEBUILDER_ASSETS="$$(scripts/tools kube)"
LINT = "$$(scripts/tools lint)"

.PHONY: test lint gate race exact examples conformance compat zoo campaign fuzz bench dist

test: ## The tests that need only Go
	go test ./...

lint: ## go vet, golangci-lint and actionlint
	go vet ./...
	cd examples && go vet ./...
	$(LINT)/golangci-lint run
	lint=$(LINT) && cd examples && "$$lint/golangci-lint" run
	$(LINT)/actionlint .github/workflows/*.yaml deploy/explore-matrix.yaml

gate: ## The bundled scenarios, as a CI gate
	go run ./cmd/simrun scenarios/catalog

race: ## The engine under the race detector
	go test -race -vet=off ./sim ./internal/bubble

exact: ## The tests on the exact runtime
	go run ./cmd/simrun test -vet=off ./...

examples: ## Other people's controllers
	cd examples && go test ./...

conformance: ## The API server and the stand-ins, beside the real ones
	$(KUBE) CONFORMANCE_REQUESTS=11500 go test ./internal/conformance -count=1 -v -timeout 30m
	$(KUBE) go test ./internal/standin -run RealControlPlane -count=1 -v -timeout 15m

compat: ## The tests on the newest supported controller-runtime
	scripts/compat

zoo: ## The runs and the time to find each bug in the zoo
	ZOO_RUNS=2000 go test ./internal/zoo -run EveryBug -count=1 -v -timeout 1h

campaign: ## The long forms of the seeded tests
	RECONSIM_SEEDS=1000 go test ./sim -run SameSeed -count=1 -v -timeout 1h
	RECONSIM_PROPERTY_CASES=2000 RECONSIM_SUBJECT_RUNS=2000 go test ./internal/bundled -count=1 -v -timeout 2h
	ZOO_RUNS=10000 go test ./internal/zoo -run NoAlarm -count=1 -v -timeout 6h
	cd examples && go test . -run SameSeed -pairs 200 -count=1 -v -timeout 2h

fuzz: ## A minute each on the scenario loader and the log reader
	go test ./scenarios -run '^$$' -fuzz FuzzLoad -fuzztime 1m
	go test ./replay -run '^$$' -fuzz FuzzRead -fuzztime 1m

bench: ## Speed, as ratios to peers
	$(KUBE) go test -p 1 ./internal/bench ./internal/zoo -run '^$$' -bench 'Converge|Calls|LongRun|Drain|Explore|Show' -benchtime 1x -timeout 1h

dist: ## The release archives
	scripts/dist
