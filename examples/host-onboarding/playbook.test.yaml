stubs: { reach: {}, packages: {}, firewall: {}, dns: {}, go-live: {} }

cases:
  - name: the webhook onboards a host with nobody asked
    trigger: { id: joined, payload: { host: web-4 } }
    expect:
      steps: { confirm: skipped, go-live: succeeded }
      result: { name: web-4.example.com, role: web, notes: null }

  - name: a canary is left alone
    inputs: { host: canary-1 }
    expect:
      status: skipped
      steps: { reach: not_run }

  - name: a rejected host takes no traffic
    inputs: { host: db-3, role: database, ask_first: true }
    approvals: { confirm: reject }
    expect:
      status: failed
      steps: { go-live: not_run }
