stubs:
  register: {}

cases:
  - name: registers a host that joins
    trigger:
      id: joined
      payload: { action: joined, server: { name: web-1 } }
    expect:
      result: { registered: web-1 }

  - name: ignores a host that leaves
    trigger:
      id: joined
      payload: { action: left, server: { name: web-1 } }
    expect:
      status: match_miss
