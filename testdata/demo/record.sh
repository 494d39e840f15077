#!/usr/bin/env bash
# Makes `demo` and `perf.data`, on x86-64. The program lies beside the recording, so that its names
# and lines are found on any machine.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p /tmp/demo
cd /tmp/demo
cp "$here/demo.c" .
gcc -O0 -g -static -nostdlib -Wl,--build-id,-z,noseparate-code -o demo demo.c
perf record -q -N -k mono -e cpu-clock:u -F 999 -g -o perf.data ./demo
install -m 644 demo perf.data "$here"
