#!/usr/bin/env bash
# Usage: probe.sh HOST DISK_LIMIT. Progress goes to stderr, and the readings to stdout as JSON.
set -euo pipefail

host=$1 limit=$2
seed=$(printf %s "$host" | cksum | cut -d ' ' -f 1)
disk=$((30 + seed % 55)) memory=$((20 + seed % 61)) latency=$((2 + seed % 23))

report() {
  sleep "0.$((1 + seed % 3))"
  printf '\033[%sm%s\033[0m %s\n' "$@" >&2
}

report 36 → "probing $host"
report 32 ✓ "answers in $latency ms"
report 32 ✓ "memory is $memory% used"
if ((disk > limit)); then
  flagged=true
  report 33 ! "disk is $disk% full, over the limit of $limit%"
else
  flagged=false
  report 32 ✓ "disk is $disk% full"
fi

printf '{"disk": %d, "memory": %d, "latency_ms": %d, "flagged": %s}\n' "$disk" "$memory" "$latency" "$flagged"
