#!/usr/bin/env bash
# The tests with threads under ThreadSanitizer, and a short seeded pass of every fuzz target.
set -euo pipefail
make --silent test-threads
make --silent fuzz FUZZ_RUNS=1000
