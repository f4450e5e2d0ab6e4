# The rules for a release: an archive, a .deb and an .rpm for each architecture. The Makefile includes this.

VERSION := $(shell sed -n 's/^const Version = "\(.*\)"$$/\1/p' internal/version/version.go)
DIST_ARCHES ?= amd64 arm64
NFPM_VERSION = v2.45.2

# zig links against this glibc for both architectures, whatever this machine has. RHEL 8 has it.
GLIBC = 2.28
ZIG ?= $(if $(shell command -v zig),zig,python3 -m ziglang)
MACHINE_amd64 = x86_64
MACHINE_arm64 = aarch64

DIST_ARCHIVES = $(DIST_ARCHES:%=dist/kafka_go-$(VERSION)-linux-%.tar.gz)
DIST_DEBS = $(DIST_ARCHES:%=dist/fluent-bit-kafka_$(VERSION)_%.deb)
DIST_RPMS = $(foreach arch,$(DIST_ARCHES),dist/fluent-bit-kafka-$(VERSION)-1.$(MACHINE_$(arch)).rpm)
DIST_MANUAL = README.md CHANGELOG.md LICENSE fluent-bit.conf.example fluent-bit.yaml.example docs deploy schemas

.PHONY: dist test-packages

dist: $(DIST_ARCHIVES) $(DIST_DEBS) $(DIST_RPMS)
	cd dist && sha256sum $(notdir $^) > SHA256SUMS

test-packages:
	PACKAGES=1 go test -count=1 -timeout 30m -v ./test/packages

bin/nfpm: packaging/dist.mk
	GOBIN=$(CURDIR)/bin go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	@touch $@

# bin/linux-ARCH is all that a release holds, laid out as in the archive.
.PRECIOUS: bin/linux-%
bin/linux-%: bin/fluent-bit-kafka $(SOURCES) $(shell find $(DIST_MANUAL) packaging -type f 2>/dev/null)
	@$(ZIG) version >/dev/null || { echo "make dist needs zig (https://ziglang.org) as its C compiler"; exit 1; }
	rm -rf $@ $@.part
	GOOS=linux GOARCH=$* CGO_ENABLED=1 CC='$(ZIG) cc -target $(MACHINE_$*)-linux-gnu.$(GLIBC)' \
		$(GO_BUILD) -buildmode=c-shared -o $@.part/bin/out_kafka_go.so ./plugin
	GOOS=linux GOARCH=$* CGO_ENABLED=0 $(GO_BUILD) -o $@.part/bin/fluent-bit-kafka ./cmd/fluent-bit-kafka
	cp -r $(DIST_MANUAL) $@.part
	rm -f $@.part/bin/out_kafka_go.h $@.part/schemas/*.go
	mkdir $@.part/completions
	for shell in bash fish; do $< completion $$shell > $@.part/completions/fluent-bit-kafka.$$shell || exit; done
	cp packaging/_fluent-bit-kafka $@.part/completions
	chmod -R u=rwX,go=rX $@.part
	mv $@.part $@

dist/kafka_go-$(VERSION)-linux-%.tar.gz: bin/linux-%
	@mkdir -p dist
	tar -C bin --owner=0 --group=0 --transform 's|^|kafka_go-$(VERSION)-|' -czf $@ $(notdir $<)

PACKAGE = mkdir -p $(@D) && STAGE=$< VERSION=$(VERSION) GLIBC=$(GLIBC) ARCH=$(<:bin/linux-%=%) \
	bin/nfpm package --config packaging/nfpm.yaml --target $@

dist/fluent-bit-kafka_$(VERSION)_%.deb: bin/linux-% bin/nfpm
	$(PACKAGE)

dist/fluent-bit-kafka-$(VERSION)-1.x86_64.rpm: bin/linux-amd64 bin/nfpm
	$(PACKAGE)

dist/fluent-bit-kafka-$(VERSION)-1.aarch64.rpm: bin/linux-arm64 bin/nfpm
	$(PACKAGE)
