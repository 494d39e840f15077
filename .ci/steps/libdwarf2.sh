#!/usr/bin/env bash
# Builds with libdwarf's current API, from conda-forge, and runs the tests of lines and unwinding.
# The other stages use Debian's 20210528 release, which has the older one.
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=$(.ci/packages --conda libdwarf2 'libdwarf-dev>=2')
build=build/libdwarf2

# A folder that holds libdwarf alone, so that every other library is still the system's.
mkdir -p "$build/lib"
ln -sf "$prefix"/lib/libdwarf.so* "$build/lib"

make --silent BUILD="$build" DWARF_CFLAGS="-isystem $prefix/include" \
  DWARF_LIBS="$build/lib/libdwarf.so -Wl,-rpath,$PWD/$build/lib" PYTEST_ARGS=tests/dwarf test
readelf -d "$build/profimport.so" | grep -F '[libdwarf.so.2]'
