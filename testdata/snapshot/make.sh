#!/usr/bin/env bash
# Makes the snapshots of one version of the format, for later releases to open: one of the demo, and
# one of a set with a gap and a bad file. Run it once for a new version, and keep the old files.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
command=$(realpath "$1") version=$2
mkdir -p /tmp/demo/runs/{host=a,host=b}
cd /tmp/demo
cp "$here"/../demo/{perf.data,demo} .
cp perf.data demo runs/host=a
cp "$here"/../pprof/cpu.pb "$here"/../perfetto/server.pftrace runs/host=b
echo 'Some notes.' >runs/host=a/README
: >runs/host=b/empty.data
"$command" export perf.data -o demo.db
"$command" export runs -o set.db
for name in demo set; do gzip -9n <$name.db >"$here/$name-$version.db.gz"; done
