stubs:
  stage: {}
  verify: { output: { commit: 4f2a9c1 } }
  health: { output: { error_rate: 0.001 } }
  promote: {}
  open-issue: { http_status: 201 }

cases:
  - name: a healthy merge is promoted after 15 minutes
    trigger: { id: merged, file: merged.json, headers: { X-GitHub-Event: pull_request } }
    stubs:
      verify: [{ http_status: 502 }, { output: { commit: older } }, { output: { commit: 4f2a9c1 } }]
    expect:
      steps: { verify: { attempts: 3 }, promote: succeeded, open-issue: skipped }
      result: { promoted: 4f2a9c1 }

  - name: a rising error rate opens an issue
    inputs: { commit: 4f2a9c1 }
    stubs:
      health: { output: { error_rate: 0.2 } }
    expect:
      status: failed
      error: error rate on staging is 0.2
      steps: { promote: not_run, open-issue: succeeded }

  - name: a commit that never comes up opens an issue
    inputs: { commit: 4f2a9c1 }
    stubs:
      verify: { output: { commit: older } }
    expect:
      status: failed
      error: Timed out after 5m
      steps: { observe: not_run, open-issue: succeeded }

  - name: a pull request closed unmerged is ignored
    trigger:
      id: merged
      headers: { X-GitHub-Event: pull_request }
      payload: { action: closed, pull_request: { merged: false, base: { ref: main } } }
    expect: { status: match_miss }
