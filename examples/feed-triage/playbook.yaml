id: feed-triage
title: Triage a feed
description: |
  Reads a feed and triages each item once. The cursor says how far it has read, and the seen-set which items are done.

  The feed is make-believe: it gains two items each time it is read, and item 3 fails at first. Fire the **hourly**
  trigger twice. The second run takes up only item 3 and the newcomers; the **Dedupe** tab shows why.
runtime:
  inputs:
    - {
        name: feed,
        type: string,
        default: support,
        identity: true,
        doc: Each feed has a seen-set of its own.,
      }
    - { name: since, type: integer, minimum: 0, default: 0, doc: Read the items after this id. }

  triggers:
    - id: hourly
      on: cron
      schedule: "20 * * * *"
      cursor: { from: .last_id, to: since }

  steps:
    - id: fetch
      type: shell
      target: local
      idempotent: true
      # The make-believe feed tells how far time has moved on by how much has been seen.
      run: [bash, feed.sh, "${inputs.since}", "${size(seen)}"]
      output: json

    # If an item fails, so does the run: the cursor stays, and the next firing reads the item again.
    - id: triage
      type: shell
      target: local
      for_each: { items: "${outputs.fetch.items}", key: .id, parallel: 4, skip_seen: true }
      env: { ID: "${item.id}", READY: "${item.ready}" }
      run: |
        if [ "$READY" != true ]; then
          echo "The attachment of item $ID has not arrived yet." >&2
          exit 1
        fi
        echo "Filed item $ID."

  result:
    last_id: "${outputs.fetch.last_id}"
    triaged: "${outputs.triage}"
