stubs:
  facts: { output: { kernel: 6.1.0, cpus: 4 } }
  harden: {}
  catalogue: {}
  report: {}

cases:
  - name: a server that is still booting is waited for
    trigger: { id: joined, payload: { action: joined, server: { address: web-9 } } }
    stubs:
      facts:
        - { error: nothing listens there }
        - { error: nothing listens there }
        - { output: { kernel: 6.1.0, cpus: 4 } }
    expect:
      steps: { facts: { attempts: 3 }, catalogue: succeeded, report: succeeded }
      result: { host: web-9, facts: { kernel: 6.1.0, cpus: 4 } }

  - name: a server that cannot be hardened is reported and not catalogued
    inputs: { host: web-9, dry_run: false }
    stubs:
      harden: { exit_code: 1 }
    expect:
      status: failed
      steps: { catalogue: not_run, report: succeeded }

  - name: a dry run tells nobody
    inputs: { host: web-9 }
    expect:
      steps: { catalogue: skipped, report: skipped }

  - name: a server that leaves is ignored
    trigger: { id: joined, payload: { action: left, server: { address: web-9 } } }
    expect: { status: match_miss }
