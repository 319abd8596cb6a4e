#!/usr/bin/env bash
# Builds and pushes IMAGE, and writes the three templates to TEMPLATES, a gs:// folder.
set -euo pipefail
: "${IMAGE:?}" "${TEMPLATES:?}"
cd "$(dirname "$0")/../.."

docker build --platform linux/amd64 --file templates/Dockerfile --tag "$IMAGE" .
docker push "$IMAGE"
for command in index analyze stream; do
  gcloud dataflow flex-template build "$TEMPLATES/$command.json" \
    --image "$IMAGE" --sdk-language PYTHON --metadata-file "templates/dataflow/$command.json"
done
