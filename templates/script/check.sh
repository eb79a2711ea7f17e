#!/bin/sh
set -eu

# Standard output becomes the step's output. An exit code other than 0 fails it.
echo "Checking $HOST" >&2
echo "$HOST is fine"
