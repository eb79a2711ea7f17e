#!/usr/bin/env bash
# Usage: pretend.sh TASK... Ticks each task off, and does none of them.
set -euo pipefail

for task in "$@"; do
  sleep 0.3
  printf '\033[32m✓\033[0m %s\n' "$task" >&2
done
echo "$# done"
