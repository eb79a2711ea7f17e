id: my-alert
title: my-alert
description: Restarts a service that is down, once a person agrees.
runtime:
  inputs:
    - name: service
      required: true
      pattern: "^[a-z0-9-]+$"

  # One restart of a service at a time, whoever asks.
  lock: { key: "restart-${inputs.service}" }

  triggers:
    - id: down
      on: alert
      match:
        labels: { alertname: ServiceDown }
      inputs: { service: "${alert.labels.service}" }

  steps:
    - id: confirm
      type: approval
      message: "Restart ${inputs.service}?"
      timeout: 30m

    - id: restart
      type: http
      method: POST
      url: "https://deploy.example.com/services/${inputs.service}/restart"

  result:
    approved_by: "${outputs.confirm.by}"
