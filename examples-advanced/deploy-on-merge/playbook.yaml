id: deploy-on-merge
title: Deploy a merge, by way of staging
description: |
  Deploys a commit to staging, waits until it answers there, and watches its error rate.
  A healthy commit goes on to production; any other gets an issue.
runtime:
  inputs:
    - { name: commit, type: string, required: true, pattern: "^[0-9a-f]{7,40}$" }
    - { name: observe_for, type: string, default: 15m, pattern: "^[0-9]+[smh]$" }
    - { name: max_error_rate, type: number, default: 0.01, minimum: 0, maximum: 1 }

  lock: { key: deploy-shop }

  triggers:
    - id: merged
      on: webhook
      path: /webhooks/shop/merged
      preset: github
      secret_ref: vault:github_hook
      match:
        headers: { X-GitHub-Event: pull_request }
        payload: { .action: closed, .pull_request.merged: true, .pull_request.base.ref: main }
      payload_map: { commit: .pull_request.merge_commit_sha }

  steps:
    - id: stage
      type: shell
      target: staging
      idempotent: true
      run: [bash, deploy.sh, shop, "${inputs.commit}"]

    - id: verify
      type: http
      url: "${secrets.staging_url}/version"
      until: self.commit == inputs.commit
      every: 10s
      timeout: 5m

    - id: observe
      type: wait
      for: "${inputs.observe_for}"

    - id: health
      type: http
      url: "${secrets.staging_url}/health"
      retry: { attempts: 3, backoff: 5s }

    - id: judge
      type: fail
      when: outputs.health.error_rate > inputs.max_error_rate
      reason: "The error rate on staging is ${outputs.health.error_rate}."

    - id: promote
      type: shell
      target: production
      idempotent: true
      run: [bash, deploy.sh, shop, "${inputs.commit}"]

  finally:
    - id: open-issue
      type: http
      when: run.status in ["failed", "timed_out"]
      method: POST
      url: "${secrets.issues_url}"
      headers: { Authorization: "Bearer ${secrets.issues_token}" }
      body:
        title: "The deploy of ${inputs.commit} failed"
        body: "${run.error} See the run ${run.id}."

  result: { promoted: "${inputs.commit}" }
