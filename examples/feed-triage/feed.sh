#!/usr/bin/env bash
# Usage: feed.sh SINCE SEEN. Prints the items after SINCE: at first up to 5, of which 3 is not ready.
set -euo pipefail

since=$1 seen=$2
last=$((seen == 0 ? 5 : seen < 5 ? 7 : seen + 2))

items=
for ((id = since + 1; id <= last; id++)); do
  ready=true
  if ((seen == 0 && id == 3)); then ready=false; fi
  items+="${items:+, }{\"id\": $id, \"ready\": $ready}"
done

printf '{"items": [%s], "last_id": %d}\n' "$items" $((last > since ? last : since))
