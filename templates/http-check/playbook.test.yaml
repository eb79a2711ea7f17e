cases:
  - name: rides out one bad answer
    stubs:
      health: [{ http_status: 503 }, { http_status: 200 }]
    expect:
      result: { status: 200 }

  - name: fails while the service is down
    stubs:
      health: { http_status: 503 }
    expect:
      status: failed
