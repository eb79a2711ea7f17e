id: fleet-health
title: Fleet health scan
description: |
  Probes every host, four at a time, while it checks that Kickoff itself is ready.
  It also runs by itself every 15 minutes.

  The fleet is make-believe: `probe.sh` works its readings out from each host's name, and touches nothing.
  Lower **disk_limit** to 60 to see hosts flagged, and tick **strict** to see a run fail.
runtime:
  inputs:
    - name: hosts
      type: array
      items: { type: string }
      default: [web-1, web-2, web-3, db-1, db-2, cache-1]
      doc: The hosts to probe.
    - name: depth
      type: string
      enum: [quick, thorough]
      default: quick
      doc: A thorough scan checks certificates too.
    - name: disk_limit
      type: integer
      minimum: 1
      maximum: 100
      default: 90
      doc: Flag a host whose disk is fuller than this, in percent.
    - name: strict
      type: boolean
      default: false
      doc: Fail the run if any host is flagged.

  triggers:
    - id: quarter-hourly
      on: cron
      schedule: "*/15 * * * *"

  steps:
    - id: inventory
      type: shell
      target: local
      env: { COUNT: "${size(inputs.hosts)}", DEPTH: "${inputs.depth}" }
      run: printf 'Starting a \033[1m%s\033[0m scan of \033[36m%s\033[0m hosts\n' "$DEPTH" "$COUNT"

    - id: probe
      type: shell
      target: local
      for_each: { items: "${inputs.hosts}", parallel: 4 }
      idempotent: true
      run: [bash, probe.sh, "${item}", "${inputs.disk_limit}"]
      output: json

    - id: certificates
      type: shell
      target: local
      needs: [inventory]
      when: inputs.depth == "thorough"
      idempotent: true
      run: |
        for name in www api status; do
          sleep 0.4
          printf '\033[32m✓\033[0m %s.example.com is valid for %s more days\n' "$name" $((20 + ${#name} * 9))
        done

    - id: launcher
      type: http
      needs: [inventory]
      when: default(secrets.kickoff_url, "") != ""
      url: "${secrets.kickoff_url}/readyz"
      continue_on_error: true

    - id: verdict
      type: fail
      needs: [probe, certificates, launcher]
      when: inputs.strict && inputs.hosts.exists(host, outputs.probe[host].flagged)
      reason: "Disks over ${inputs.disk_limit}%: ${join(inputs.hosts.filter(host, outputs.probe[host].flagged), ', ')}"

  result:
    scanned: "${size(inputs.hosts)}"
    flagged: "${inputs.hosts.filter(host, outputs.probe[host].flagged)}"
