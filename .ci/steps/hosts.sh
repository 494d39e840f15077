#!/usr/bin/env bash
# The extension in its hosts: Datasette, the installed packages, the newest SQLite and Node.
set -euo pipefail

if [ "$(id -u)" = 0 ]; then export SYSTEM_INSTALL=1; fi
make --silent test-hosts
