#!/usr/bin/env bash
# Creates a Cloud Scheduler job that updates INDEX from INPUT every night, with the index template.
# Dataflow refuses a job whose name is still running, so two updates never overlap.
set -euo pipefail
: "${PROJECT:?}" "${REGION:?}" "${SERVICE_ACCOUNT:?}" "${IMAGE:?}" "${TEMPLATES:?}" "${INPUT:?}" "${INDEX:?}"

gcloud scheduler jobs create http dialogrank-reindex \
  --project "$PROJECT" --location "$REGION" --schedule "0 3 * * *" --time-zone Etc/UTC \
  --uri "https://dataflow.googleapis.com/v1b3/projects/$PROJECT/locations/$REGION/flexTemplates:launch" \
  --http-method POST --headers Content-Type=application/json --oauth-service-account-email "$SERVICE_ACCOUNT" \
  --message-body '{"launchParameter": {
    "jobName": "dialogrank-reindex",
    "containerSpecGcsPath": "'"$TEMPLATES"'/index.json",
    "parameters": {
      "command": "index", "input": "'"$INPUT"'", "output": "'"$INDEX"'", "options": "--update",
      "sdk_container_image": "'"$IMAGE"'"
    }
  }}'
