#!/bin/sh
# Copies the image's configuration from stdin to stdout, in a form that the Fluent Bit image named by $1 can read.
#
# Fluent Bit before 4.2.5 and 5.0.6 takes ${NAME:-default} as empty, whatever NAME holds. Plain ${NAME} works in every
# version, with the Dockerfile's ENV for the defaults, but logs a warning for each variable that is not set.
case "$1" in
  *:5.[1-9]*) exec cat ;;
  *) exec sed 's/:-[^}]*}/}/' ;;
esac
