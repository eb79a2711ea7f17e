cases:
  - name: checks each host
    inputs: { hosts: [db-1] }
    expect:
      result: { db-1: db-1 is fine }
