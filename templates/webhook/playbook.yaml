id: my-webhook
title: my-webhook
description: Tells the inventory about a host that has joined.
runtime:
  inputs:
    - name: host
      required: true
      pattern: "^[a-z0-9.-]+$"

  triggers:
    - id: joined
      on: webhook
      path: /webhooks/my-webhook
      secret_ref: vault:webhook_secret
      match:
        payload: { .action: joined }
      payload_map: { host: .server.name }

  steps:
    - id: register
      type: http
      method: PUT
      url: "https://inventory.example.com/hosts/${inputs.host}"
      body: { state: active }

  result:
    registered: "${inputs.host}"
