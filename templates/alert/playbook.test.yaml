stubs:
  restart: {}

cases:
  - name: restarts once approved
    trigger:
      id: down
      payload: { labels: { alertname: ServiceDown, service: web } }
    approvals: { confirm: approve }
    expect:
      steps: { restart: succeeded }

  - name: leaves the service alone if rejected
    inputs: { service: web }
    approvals: { confirm: reject }
    expect:
      status: failed
      steps: { restart: not_run }
