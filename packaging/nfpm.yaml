# The .deb and the .rpm. dist.mk sets the variables; STAGE is a directory laid out as the archive is.
name: fluent-bit-kafka
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The kafka_go authors
license: Apache-2.0
description: |
  Fluent Bit output for Apache Kafka (kafka_go)
  The plugin reports a record safe only when Kafka or its disk buffer has it.
  This package loads it under the systemd unit of Fluent Bit's official
  package, and adds the fluent-bit-kafka command.

overrides:
  deb:
    depends: ["fluent-bit (>= 2.2)", "libc6 (>= ${GLIBC})"]
  rpm:
    depends: ["fluent-bit >= 2.2", "glibc >= ${GLIBC}", /bin/sh]

scripts:
  postinstall: packaging/after-install.sh
  postremove: packaging/after-remove.sh

# /var/lib/fluent-bit is not listed. The package must not own it, so that no removal takes a backlog with it.
contents:
  - {src: "${STAGE}/bin/fluent-bit-kafka", dst: /usr/bin/fluent-bit-kafka, expand: true}
  - {dst: /usr/lib/fluent-bit-kafka, type: dir}
  - {src: "${STAGE}/bin/out_kafka_go.so", dst: /usr/lib/fluent-bit-kafka/out_kafka_go.so, expand: true}
  - {dst: /usr/lib/systemd/system/fluent-bit.service.d, type: dir}
  - src: packaging/00-kafka_go.conf
    dst: /usr/lib/systemd/system/fluent-bit.service.d/00-kafka_go.conf
    file_info: {mode: 0644}

  - src: ${STAGE}/completions/fluent-bit-kafka.bash
    dst: /usr/share/bash-completion/completions/fluent-bit-kafka
    expand: true
  - {src: "${STAGE}/completions/fluent-bit-kafka.fish", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${STAGE}/completions/_*", dst: /usr/share/zsh/vendor-completions/, expand: true, packager: deb}
  - {src: "${STAGE}/completions/_*", dst: /usr/share/zsh/site-functions/, expand: true, packager: rpm}
  # rpm removes only the directories that a package owns, and a shell that is not installed owns none.
  - {dst: /usr/share/bash-completion, type: dir, packager: rpm}
  - {dst: /usr/share/bash-completion/completions, type: dir, packager: rpm}
  - {dst: /usr/share/fish, type: dir, packager: rpm}
  - {dst: /usr/share/fish/vendor_completions.d, type: dir, packager: rpm}
  - {dst: /usr/share/zsh, type: dir, packager: rpm}
  - {dst: /usr/share/zsh/site-functions, type: dir, packager: rpm}

  - {dst: /usr/share/fluent-bit-kafka, type: dir}
  - {src: "${STAGE}/schemas", dst: /usr/share/fluent-bit-kafka/schemas, type: tree, expand: true}

  - {dst: /usr/share/doc/fluent-bit-kafka, type: dir}
  - {src: "${STAGE}/*.md", dst: /usr/share/doc/fluent-bit-kafka/, expand: true}
  - {src: "${STAGE}/*.example", dst: /usr/share/doc/fluent-bit-kafka/, expand: true}
  - {src: "${STAGE}/LICENSE", dst: /usr/share/doc/fluent-bit-kafka/LICENSE, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/fluent-bit-kafka/docs, type: tree, expand: true}
  - {src: "${STAGE}/deploy", dst: /usr/share/doc/fluent-bit-kafka/deploy, type: tree, expand: true}
  - {src: ../../fluent-bit-kafka/schemas, dst: /usr/share/doc/fluent-bit-kafka/schemas, type: symlink}
