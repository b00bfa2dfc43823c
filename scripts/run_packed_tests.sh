#!/usr/bin/env bash
# usage: run-tests [GOOGLETEST OPTIONS], such as --gtest_filter='cuda*'
# In an unpacked archive, runs the test programs, each in JOBS parts at once, and then the examples.
# Their whole output is kept in the folder LOGS.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
jobs=${JOBS:-4}
logs=${LOGS:-$here/logs}
export CUBIST_CACHE=off
mkdir -p "$logs"
cd "$logs"
passed=0 failed=0 skipped=0

# The number in the closing line of GoogleTest's that has a given label.
count() {
  awk -v label="$1" '$2 == label && $4 ~ /^[0-9]+$/ && $5 ~ /^test/ { n = $4 } END { print n + 0 }' "$2"
}

# The output of the tests that failed or never ended, and whatever followed the last test.
show_failures() {
  awk '/^\[ RUN / { text = "" }
       { text = text $0 "\n" }
       /^\[ +(OK|SKIPPED) / { text = "" }
       /^\[  FAILED  \].* ms\)$/ { printf "%s", text; text = "" }
       END { printf "%s", text }' "$1"
}

for program in "$here"/bin/test-*; do
  name=${program##*/}
  start=$SECONDS
  parts=()
  for ((part = 0; part < jobs; part++)); do
    GTEST_TOTAL_SHARDS=$jobs GTEST_SHARD_INDEX=$part "$program" "$@" >"$name.$part.log" 2>&1 &
    parts+=($!)
  done
  for part in "${!parts[@]}"; do
    log=$name.$part.log
    if ! wait "${parts[part]}"; then
      show_failures "$log"
      failures=$(count FAILED "$log")
      failed=$((failed + (failures > 0 ? failures : 1))) # a crash leaves no closing lines
    fi
    passed=$((passed + $(count PASSED "$log")))
    skipped=$((skipped + $(count SKIPPED "$log")))
  done
  echo "$name: $((SECONDS - start)) s"
done

while read -r example; do
  if "$here/bin/$example" </dev/null 2>&1 | tee "$example.log"; then
    passed=$((passed + 1))
  else
    echo "the example $example failed"
    failed=$((failed + 1))
  fi
done <"$here/share/examples.txt"

echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
