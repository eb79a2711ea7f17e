stubs:
  releases: { output: { current: r42, earlier: [r41, r40] } }
  log: { output: "TypeError: cart is undefined" }
  load: { output: "load average: 0.31" }
  proposal: { output: { action: rollback, release: r41, reason: The errors began with r42. } }
  roll-back: {}
  report: {}

cases:
  - name: an approved rollback is carried out
    trigger: { id: critical, file: firing.json }
    approvals: { confirm: approve }
    expect:
      result: { rolled_back_to: r41, approved_by: approver@example.com }

  - name: nothing changes if nobody answers
    trigger: { id: critical, file: firing.json }
    approvals: { confirm: expire }
    expect:
      status: failed
      steps: { roll-back: not_run, report: succeeded }

  - name: nobody is woken when no release is to blame
    inputs: { host: web-1, service: shop }
    stubs:
      log: { exit_code: 1 }
      proposal: { output: { action: none, release: "", reason: The disk is full. } }
    expect:
      status: skipped
      steps: { confirm: not_run }

  - name: a release that does not exist is never offered
    inputs: { host: web-1, service: shop }
    stubs:
      proposal: { output: { action: rollback, release: r7, reason: It was fine then. } }
    expect:
      status: failed
      error: not an earlier release
