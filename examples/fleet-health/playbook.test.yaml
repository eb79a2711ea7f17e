stubs:
  probe: { output: { flagged: false } }

cases:
  - name: a tick scans the whole fleet
    trigger: { id: quarter-hourly }
    expect:
      steps: { certificates: skipped, verdict: skipped }
      result: { scanned: 6, flagged: [] }

  - name: a full disk is flagged
    inputs: { hosts: [web-1, db-1] }
    stubs:
      probe[db-1]: { output: { flagged: true } }
    expect:
      result: { scanned: 2, flagged: [db-1] }

  - name: a strict scan fails on a full disk
    inputs: { hosts: [web-1, db-1], strict: true }
    stubs:
      probe[db-1]: { output: { flagged: true } }
    expect:
      status: failed
      error: "Disks over 90%: db-1"
