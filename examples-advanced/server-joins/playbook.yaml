id: server-joins
title: Harden a server that has joined
description: |
  Waits until a new server takes SSH, turns off its password logins, adds it to the catalogue and reports.
  From this form it is a dry run unless you say otherwise.
runtime:
  inputs:
    - { name: host, type: string, required: true, doc: Must lie within the SSH target fleet. }
    - { name: dry_run, type: boolean, default: true, doc: Show the settings and change nothing. }

  lock: { key: "host-${inputs.host}" }

  triggers:
    - id: joined
      on: webhook
      path: /webhooks/fleet/joined
      secret_ref: vault:fleet_hook
      match: { payload: { .action: joined } }
      payload_map: { host: .server.address }
      inputs: { dry_run: false }

  steps:
    - id: facts
      type: shell
      target: fleet
      address: "${inputs.host}"
      idempotent: true
      retry: { attempts: 6, backoff: 10s } # The server may still be booting.
      run: |
        printf '{"kernel": "%s", "cpus": %d}' "$(uname -r)" "$(getconf _NPROCESSORS_ONLN)"
      output: json

    - id: harden
      type: shell
      target: fleet
      address: "${inputs.host}"
      idempotent: true
      env: { DRY_RUN: "${inputs.dry_run}" }
      run: [bash, harden.sh]

    - id: catalogue
      type: http
      when: "!inputs.dry_run"
      method: PUT
      url: "${secrets.catalog_url}/hosts/${inputs.host}"
      body: { facts: "${outputs.facts}", hardened_by: "${run.id}" }
      idempotent: true
      retry: { attempts: 3, backoff: 2s }

  finally:
    - id: report
      type: http
      when: "!inputs.dry_run"
      method: POST
      url: "${secrets.chat_url}"
      body: { text: "Onboarding of ${inputs.host}: ${run.status}" }

  result: { host: "${inputs.host}", facts: "${outputs.facts}" }
