id: host-onboarding
title: Onboard a new host
description: |
  Prepares a host that has just joined: packages, firewall and DNS side by side, then a final check.
  A provisioning system starts it by webhook, and you can start it from this form.

  Every step only prints what it would do.
runtime:
  inputs:
    - name: host
      type: string
      required: true
      pattern: "^[a-z0-9][a-z0-9.-]*$"
      doc: The host's name, such as web-4.
    - name: role
      type: string
      enum: [web, database, cache]
      default: web
    - name: packages
      type: array
      items: { type: string }
      default: [chrony, fail2ban, node-exporter]
    - name: ssh_port
      type: integer
      minimum: 1
      maximum: 65535
      default: 22
    - name: ask_first
      type: boolean
      default: false
      doc: Wait for an approval before the host takes traffic.
    - name: notes
      type: string
      multiline: true
      doc: Kept in the run's result.

  lock: { key: "onboard-${inputs.host}" }

  triggers:
    - id: joined
      on: webhook
      path: /webhooks/examples/host-joined
      secret_ref: vault:example_hook
      payload_map: { host: .host, role: .role }

  steps:
    - id: ignore-canaries
      type: skip
      when: inputs.host.startsWith("canary")
      reason: Canary hosts are thrown away within the hour.

    - id: reach
      type: shell
      target: local
      run: [bash, pretend.sh, "connect to ${inputs.host}", "read its host key"]

    - id: packages
      type: shell
      target: local
      for_each: { items: "${inputs.packages}", parallel: 2 }
      run: [bash, pretend.sh, "download ${item}", "install ${item}"]

    - id: firewall
      type: shell
      target: local
      needs: [reach]
      run:
        [
          bash,
          pretend.sh,
          "deny by default",
          "allow port ${inputs.ssh_port}",
          "allow the ${inputs.role} ports",
        ]

    - id: dns
      type: shell
      target: local
      needs: [reach]
      run: [bash, pretend.sh, "add ${inputs.host}.example.com"]

    - id: confirm
      type: approval
      needs: [packages, firewall, dns]
      when: inputs.ask_first
      message: "Put ${inputs.host} into the ${inputs.role} pool?"

    - id: go-live
      type: shell
      target: local
      run: [bash, pretend.sh, "check ${inputs.host}", "add it to the ${inputs.role} pool"]

  result:
    name: "${inputs.host}.example.com"
    role: "${inputs.role}"
    notes: "${inputs.notes}"
