#!/usr/bin/env bash
# Usage: deploy.sh SERVICE COMMIT
set -euo pipefail

app=~/apps/$1 commit=$2
mkdir -p "$app/releases/$commit"
# Fetch your build into that folder here, and restart the service after the link has moved.
echo "$commit" >"$app/releases/$commit/REVISION"
ln -sfn "releases/$commit" "$app/current"
echo "$1 is at $commit"
