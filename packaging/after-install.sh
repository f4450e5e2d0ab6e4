#!/bin/sh
# dpkg passes "configure" and the version before, if there was one. rpm passes the number of versions now installed.
set -e
case "$1" in
  configure) upgrade=${2:+yes} ;;
  1) upgrade= ;;
  [2-9]) upgrade=yes ;;
  *) exit 0 ;;
esac

root=${DPKG_ROOT:-}
plugin=/usr/lib/fluent-bit-kafka/out_kafka_go.so
mask=$root/etc/systemd/system/fluent-bit.service.d/00-kafka_go.conf

# The drop-in replaces the unit's command, which is right only if that command is the official package's.
unit_has_another_command() {
  for directory in /etc/systemd/system /usr/lib/systemd/system /lib/systemd/system; do
    if [ -f "$root$directory/fluent-bit.service" ]; then
      ! grep -Eq '^ExecStart=/opt/fluent-bit/+bin/fluent-bit -c /+etc/+fluent-bit/fluent-bit\.conf *$' \
        "$root$directory/fluent-bit.service"
      return
    fi
  done
  return 1
}

if [ ! -d "$root/var/lib/fluent-bit" ]; then
  mkdir -p "$root/var/lib"
  mkdir -m 700 "$root/var/lib/fluent-bit"
fi

if unit_has_another_command && [ ! -e "$mask" ]; then
  mkdir -p "${mask%/*}"
  ln -sf /dev/null "$mask"
fi

if [ -L "$mask" ] || grep -qs '^ExecStart=.' "${mask%/*}"/*.conf; then
  echo "fluent-bit.service has a command of its own, which is left as it is. It loads kafka_go if it has: -e $plugin"
fi

if grep -rhs '^[^#]*out_kafka_go\.so' "$root/etc/fluent-bit" | grep -qvF "$plugin"; then
  echo "A file in /etc/fluent-bit loads another copy of out_kafka_go.so. Remove that line, or change it to $plugin"
fi

if [ -z "$root" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  # A hot reload would keep the old plugin. deb-systemd-invoke honours a Debian machine's policy on restarts.
  if [ -n "$upgrade" ]; then
    "$(command -v deb-systemd-invoke || echo systemctl)" try-restart fluent-bit.service || true
  fi
fi

if [ -z "$upgrade" ]; then
  echo "Add a kafka_go output to /etc/fluent-bit/fluent-bit.conf, and run: systemctl restart fluent-bit"
fi
