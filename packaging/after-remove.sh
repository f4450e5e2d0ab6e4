#!/bin/sh
# dpkg passes "remove" at a removal, and rpm passes 0. Both run this at an upgrade too, with other arguments.
set -e
case "$1" in
  remove | 0) ;;
  *) exit 0 ;;
esac

root=${DPKG_ROOT:-}
mask=$root/etc/systemd/system/fluent-bit.service.d/00-kafka_go.conf

if [ "$(readlink "$mask")" = /dev/null ]; then
  rm "$mask"
  rmdir "${mask%/*}" 2>/dev/null || true
fi

if [ -d "$root/var/lib/fluent-bit" ] && ! rmdir "$root/var/lib/fluent-bit" 2>/dev/null; then
  echo "/var/lib/fluent-bit is kept, since it may hold records that Kafka does not have yet."
fi

# Fluent Bit is left running: it would not start again with a section for a plugin that is gone.
if grep -rqsi '^[^#]*kafka_go' "$root/etc/fluent-bit"; then
  echo "A file in /etc/fluent-bit still names kafka_go. Remove that before Fluent Bit next starts."
fi

if [ -z "$root" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
