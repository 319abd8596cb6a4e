#!/usr/bin/env bash
# Launches a template: run.sh index|analyze|stream NAME=VALUE...
# The names are those of index.json, analyze.json or stream.json, and Beam's own options.
set -euo pipefail
: "${IMAGE:?}" "${TEMPLATES:?}" "${REGION:?}"
command=${1:?give index, analyze or stream}
shift

# ^|^ makes gcloud split at bars, so that a value may hold commas.
parameters="^|^command=$command|sdk_container_image=$IMAGE"
for parameter in "$@"; do
  parameters+="|$parameter"
done
gcloud dataflow flex-template run "${JOB_NAME:-dialogrank-$command}" \
  --template-file-gcs-location "$TEMPLATES/$command.json" --region "$REGION" --parameters "$parameters"
