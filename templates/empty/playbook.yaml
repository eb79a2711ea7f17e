id: my-empty
title: my-empty
runtime:
  # The launch form.
  inputs:
    - name: name
      default: world

  # What it does, in order.
  steps:
    - id: pause
      type: wait
      for: 100ms

  result:
    greeting: "Hello, ${inputs.name}"
