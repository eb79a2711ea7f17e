#!/usr/bin/env bash
# Usage: releases.sh SERVICE. Prints the current release, and up to five others, as JSON.
set -euo pipefail

cd ~/apps/"$1"
current=$(basename "$(readlink current)")
earlier=$(ls -t releases | awk -v current="$current" '$0 != current && n < 5 { printf "%s\"%s\"", n++ ? ", " : "", $0 }')
printf '{"current": "%s", "earlier": [%s]}\n' "$current" "$earlier"
