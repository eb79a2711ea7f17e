cases:
  - name: greets by name
    inputs: { name: operator }
    expect:
      result: { greeting: "Hello, operator" }
