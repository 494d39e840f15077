#!/bin/sh
# Records work.jfr.gz with the JDK (17 or later) on PATH, and saves what that JDK reads in it.
# Only the listed events are on, so nothing of the machine or its environment is recorded.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
javac -d "$scratch" Work.java
settings=settings=none,+jdk.ExecutionSample#period=10ms
for event in jdk.ExecutionSample jdk.GarbageCollection shop.Order; do
  settings=$settings,+$event#enabled=true
done
for event in jdk.ObjectAllocationOutsideTLAB jdk.JavaMonitorEnter; do
  settings=$settings,+$event#enabled=true,+$event#stackTrace=true
done
(cd "$scratch" && java -XX:StartFlightRecording=filename=work.jfr,$settings Work)
gzip -9n <"$scratch/work.jfr" >work.jfr.gz
jfr print --json --stack-depth 64 "$scratch/work.jfr" | tr -d '\n' | tr -s ' ' | gzip -9n >work.json.gz
