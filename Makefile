GO_BUILD = go build -trimpath -ldflags '-s -w'
SOURCES := go.mod go.sum $(shell find buffer cmd format internal kafka plugin schemas -type f ! -name '*_test.go' ! -path '*/testdata/*')
WITH_KAFKA = KAFKA_LIBS=$(CURDIR)/bin/apache-kafka
OLD_KAFKAS = bin/apache-kafka-0.11.0.3 bin/apache-kafka-2.2.2

.PHONY: build demo test test-kafka test-confluent test-collector chaos soak fuzz lint lint-deploy bench pgo docs clean
.DELETE_ON_ERROR:

build: bin/out_kafka_go.so bin/fluent-bit-kafka

bin/out_kafka_go.so: $(SOURCES)
	CGO_ENABLED=1 $(GO_BUILD) -buildmode=c-shared -o $@ ./plugin
	@rm -f bin/out_kafka_go.h; touch $@

bin/fluent-bit-kafka: $(SOURCES)
	CGO_ENABLED=0 $(GO_BUILD) -o $@ ./cmd/fluent-bit-kafka
	@touch $@

bin/test-host: $(wildcard test/testhost/*.[ch])
	@mkdir -p bin
	$(CC) -O1 -D_GNU_SOURCE -Wall -Werror -rdynamic -o $@ $(filter %.c,$^) -ldl -lpthread

bin/collector: $(wildcard test/collector/*)
	go build -C test/collector -o $(CURDIR)/$@ .
	@touch $@

bin/apache-kafka: test/apache-kafka/pom.xml
	rm -rf $@
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$@.part
	mv $@.part $@

$(OLD_KAFKAS): bin/apache-kafka-%: test/apache-kafka/old.xml
	rm -rf $@
	mvn -q -B -f $< dependency:copy-dependencies -Dkafka.version=$* -DoutputDirectory=$(CURDIR)/$@.part
	mv $@.part $@

APICURIO = 2.3.1.Final
bin/apicurio:
	rm -rf $@.part
	mvn -q -B dependency:copy -Dartifact=io.apicurio:apicurio-registry-app:$(APICURIO):tar.gz:all \
		-DoutputDirectory=$(CURDIR)/$@.part
	cd $@.part && tar -xzf *.tar.gz && rm *.tar.gz
	mv $@.part $@

bin/confluent/installed: test/confluent/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@

demo: build
	@go run ./test/demo

test: build
	go test -race -count=1 -parallel 4 -timeout 30m ./...

test-kafka: build bin/apache-kafka $(OLD_KAFKAS)
	$(WITH_KAFKA) go test -count=1 -parallel 4 -timeout 45m ./test/e2e

test-collector: build bin/apache-kafka bin/collector
	$(WITH_KAFKA) COLLECTOR=$(CURDIR)/bin/collector go test -count=1 -timeout 20m -v -run TestCollector ./test/e2e

test-confluent: build bin/apache-kafka bin/apicurio bin/confluent/installed
	$(WITH_KAFKA) APICURIO_JAR=$(CURDIR)/bin/apicurio/apicurio-registry-app-$(APICURIO)-runner.jar \
		CONFLUENT_PYTHON=$(CURDIR)/bin/confluent/bin/python go test -count=1 -timeout 30m ./test/confluent

# CHAOS=short is the form that CI runs; SEED picks another schedule.
CHAOS ?= full
chaos: build bin/apache-kafka
	$(WITH_KAFKA) CHAOS=$(CHAOS) go test -count=1 -timeout 60m -v ./test/chaos

soak: build
	SOAK=1 go test -count=1 -timeout 45m -v ./test/soak

FUZZ_TIME ?= 30s
fuzz:
	@set -e; grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func | |' | while read package target; do \
		echo $$package $$target; go test $$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s; \
	done

lint:
	@unformatted=$$(gofmt -l buffer cmd format internal kafka plugin schemas test); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	@binaries=$$(git ls-files --eol | awk '$$1 == "i/-text" && !/\/testdata\/|\.pgo$$/ {print $$NF}'); test -z "$$binaries" || { echo "binary files are tracked: $$binaries"; exit 1; }
	go vet ./...
	golangci-lint run

lint-deploy:
	promtool check rules deploy/monitoring/alerts.yaml
	promtool test rules deploy/monitoring/alerts_test.yaml
	kubernetes-validate --strict deploy/daemonset.yaml deploy/sidecar.yaml

bench: build
	go run ./test/bench $(BENCH_FLAGS)

# The compiler finds plugin/default.pgo by itself. A stale one costs a few percent of speed, and nothing else.
pgo:
	@set -e; work=$$(mktemp -d); trap 'rm -rf $$work' EXIT; \
	go test -trimpath ./format -run '^$$' -bench BenchmarkFormat -o $$work/format.test -cpuprofile $$work/format.prof; \
	go test -trimpath ./format/signals -run '^$$' -bench . -benchtime 500ms -o $$work/signals.test \
		-cpuprofile $$work/signals.prof; \
	go test -trimpath ./kafka -run '^$$' -bench . -benchtime 500ms -o $$work/kafka.test -cpuprofile $$work/kafka.prof; \
	go tool pprof -proto -output plugin/default.pgo $$work/*.prof

docs:
	go test ./internal/settings -run TestReferencePage -update

include packaging/dist.mk

clean:
	rm -rf bin dist
