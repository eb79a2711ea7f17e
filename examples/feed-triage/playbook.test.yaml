cases:
  - name: of five items one fails
    trigger: { id: hourly }
    expect:
      status: failed
      error: 1 of 5 items failed

  - name: the next firing takes up only that one and the newcomers
    seen: ["1", "2", "4", "5"]
    expect:
      result:
        last_id: 7
        triaged: { "3": Filed item 3., "6": Filed item 6., "7": Filed item 7. }
