id: my-http-check
title: my-http-check
description: Checks a service every quarter of an hour, and fails if it stays down.
runtime:
  triggers:
    - id: quarter-hourly
      on: cron
      schedule: "*/15 * * * *"
      timezone: UTC

  steps:
    - id: health
      type: http
      url: https://service.example.com/health
      timeout: 10s
      retry: { attempts: 3, backoff: 5s }

  result:
    status: "${steps.health.http_status}"
