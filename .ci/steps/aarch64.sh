#!/usr/bin/env bash
# Cross-builds for AArch64, and runs the unit tests and the corpus under qemu-user.
set -euo pipefail
make --silent test-aarch64
