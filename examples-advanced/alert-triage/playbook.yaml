id: alert-triage
title: Triage an alert, and roll back if a person agrees
description: |
  Gathers a host's releases, log and load side by side, and asks Claude whether a release is to blame.
  Nothing changes until a person approves.
runtime:
  inputs:
    - { name: host, type: string, required: true, doc: Must lie within the SSH target fleet. }
    - { name: service, type: string, required: true, pattern: "^[a-z][a-z0-9-]*$" }
    - { name: summary, type: string, multiline: true, default: No summary was given. }

  lock: { key: "host-${inputs.host}", on_busy: skip }

  triggers:
    - id: critical
      on: alert
      match: { labels: { severity: critical }, annotations: { auto_triage: "^true$" }, status: firing }
      inputs:
        host: "${alert.labels.host}"
        service: "${alert.labels.service}"
        summary: "${alert.annotations.summary}"

  steps:
    - id: releases
      type: shell
      target: fleet
      address: "${inputs.host}"
      idempotent: true
      run: [bash, releases.sh, "${inputs.service}"]
      output: json

    - id: log
      type: shell
      target: fleet
      address: "${inputs.host}"
      needs: []
      idempotent: true
      continue_on_error: true
      env: { SERVICE: "${inputs.service}" }
      run: tail -n 200 ~/apps/"$SERVICE"/service.log

    - id: load
      type: shell
      target: fleet
      address: "${inputs.host}"
      needs: []
      idempotent: true
      continue_on_error: true
      run: uptime; df -h ~

    - id: proposal
      type: claude
      needs: [releases, log, load]
      model: claude-sonnet-5-5
      system: You triage production alerts. Propose a rollback only if the evidence points at the current release.
      prompt: |
        The alert: ${inputs.summary}
        The releases, newest first: ${outputs.releases}
        The end of the log: ${outputs.log}
        The load and disk: ${outputs.load}
      schema:
        type: object
        required: [action, release, reason]
        properties:
          action: { enum: [rollback, none] }
          release: { type: string, description: The release to go back to. Empty if the action is none. }
          reason: { type: string, description: "One or two sentences, for the person on call." }

    - id: nothing-to-do
      type: skip
      when: outputs.proposal.action == "none"
      reason: "${outputs.proposal.reason}"

    # A model's answer is input like any other, so it is checked before a person is asked.
    - id: check-proposal
      type: fail
      when: "!(outputs.proposal.release in outputs.releases.earlier)"
      reason: "Claude proposed ${outputs.proposal.release}, which is not an earlier release."

    - id: confirm
      type: approval
      timeout: 1h
      message: >-
        Roll ${inputs.service} on ${inputs.host} back from ${outputs.releases.current}
        to ${outputs.proposal.release}? Claude says: ${outputs.proposal.reason}

    - id: roll-back
      type: shell
      target: fleet
      address: "${inputs.host}"
      env: { SERVICE: "${inputs.service}", FROM: "${outputs.releases.current}", TO: "${outputs.proposal.release}" }
      run: |
        cd ~/apps/"$SERVICE"
        [[ $(readlink current) == "releases/$FROM" ]] || { echo "A newer release went out meanwhile." >&2; exit 1; }
        ln -sfn "releases/$TO" current

  finally:
    - id: report
      type: http
      method: POST
      url: "${secrets.chat_url}"
      body: { text: "Triage of ${inputs.service} on ${inputs.host}: ${run.status}" }

  result: { rolled_back_to: "${outputs.proposal.release}", approved_by: "${outputs.confirm.by}" }
