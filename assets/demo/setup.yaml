# The demo's setup: one job as declared, one whose declaration changed, one changed by hand.
schema_version: 1
jobs:
  disk-watch:
    schedule: {kind: interval, minutes: 15}
    script: disk.sh
    no_agent: true
    deliver: slack
  log-audit:
    schedule: {kind: cron, expr: "0 2 * * *"}
    prompt: Read yesterday's access and error logs and report anything unusual.
  queue-watch:
    schedule: {kind: interval, minutes: 120}
    prompt: Check the order queue. Say nothing unless it is over 100.
    deliver: slack
