id: my-script
title: my-script
description: Runs `check.sh` for each host.
runtime:
  inputs:
    - name: hosts
      type: array
      items: { type: string }
      default: [web-1, web-2]
      doc: The hosts to check.

  steps:
    - id: check
      type: shell
      target: local # or the name of an SSH target
      for_each: { items: "${inputs.hosts}", parallel: 4 }
      # Values reach a script through its environment, so they are never read as commands.
      env: { HOST: "${item}" }
      run: ./check.sh

  result: "${outputs.check}"
