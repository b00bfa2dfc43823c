#!/usr/bin/env bash
# usage: fuzz.sh TEST_FUZZ DEVICE FIRST_SEED COUNT
# Runs the seeds on a device in JOBS processes, and goes on after any that ends its process. Then
# shrinks the kernels that failed, into a file for each in LOGS.
set -euo pipefail

if (($# != 4)); then
  echo "usage: fuzz.sh TEST_FUZZ DEVICE FIRST_SEED COUNT" >&2
  exit 2
fi
program=$1 device=${2/:/} first=$3 count=$4
jobs=${JOBS:-$(nproc)}
logs=${LOGS:-fuzz-logs}/$device-$first
rm -rf "$logs"
mkdir -p "$logs"
ulimit -c 0

# usage: run_seeds FIRST COUNT
run_seeds() {
  CUBIST_TEST_REQUIRE=${device%%[0-9]*} CUBIST_FUZZ_SEED=$1 CUBIST_FUZZ_KERNELS=$2 \
    CUBIST_FUZZ_THREADS=1 "$program" --gtest_filter="$device*/RandomKernels.AgreeWithCheck"
}

# usage: sweep FIRST END
sweep() {
  local next=$1 log seed
  while ((next < $2)); do
    log=$logs/from-$next.log
    CUBIST_FUZZ_SHRINK=0 run_seeds "$next" $(($2 - next)) &>"$log" || true
    sed -n 's/^seed \([0-9]*\): .*/\1/p' "$log" >>"$logs/wrong"
    if grep --quiet 'kernels failed$' "$log"; then return; fi
    seed=$(sed -n 's/^void seed_\([0-9]*\)(.*/\1/p' "$log" | tail -n 1)
    if [[ -z $seed ]]; then
      cat "$log" >&2
      return 1
    fi
    echo "$seed" >>"$logs/crashed"
    next=$((seed + 1))
  done
}

# A status above 128 is a signal's.
shrink() {
  if grep --quiet --line-regexp "$1" "$logs/crashed"; then
    local -x CUBIST_FUZZ_JOURNAL=$logs/$1.journal
    while run_seeds "$1" 1 &>"$logs/$1.next" || (($? > 128)); do
      mv "$logs/$1.next" "$logs/seed-$1.txt"
    done
    mv "$logs/$1.next" "$logs/seed-$1.txt"
  else
    run_seeds "$1" 1 &>"$logs/seed-$1.txt" || true
  fi
}

touch "$logs/wrong" "$logs/crashed"
sweeps=()
for ((job = 0; job < jobs; ++job)); do
  sweep $((first + count * job / jobs)) $((first + count * (job + 1) / jobs)) &
  sweeps+=($!)
done
for process in "${sweeps[@]}"; do wait "$process"; done

mapfile -t failed < <(sort --unique "$logs/wrong" "$logs/crashed")
echo "$device: $count seeds from $first, $(sort --unique "$logs/wrong" | wc -l) wrong," \
  "$(wc -l <"$logs/crashed") ended the process${failed:+: ${failed[*]}}"
for seed in "${failed[@]:0:jobs}"; do shrink "$seed" 2>/dev/null & done
wait
((${#failed[@]} == 0))
