# The small demo home. A job's `ending` says how its runs go; see `Ending` in src/demo/script.rs.
- name: default
  persona: "You look after a small web shop's operations. Be brief, and say what you checked.\n"
  env: |
    TELEGRAM_BOT_TOKEN=demo-telegram-token
    TELEGRAM_HOME_CHANNEL=-100555
    TELEGRAM_ALLOWED_USERS=4401,4402
    SLACK_BOT_TOKEN=demo-slack-token
    SLACK_HOME_CHANNEL=C04OPS
    DISCORD_BOT_TOKEN=demo-discord-token
  config: |
    # The model for chats and for jobs that pin none.
    model:
      default: house-large
      provider: custom
      base_url: http://127.0.0.1:18080/v1
      context_length: 128000
    timezone: UTC
    session_reset: {mode: idle, idle_minutes: 720}
    security:
      allow_lazy_installs: false
    gateway:
      multiplex_profiles: true
      profile_routes:
        - {name: helpdesk, platform: discord, chat_id: "88001122", profile: support}
  jobs:
    - name: morning-digest
      schedule: "0 7 * * *"
      prompt: Summarise what changed overnight in the repository and the alerts.
      deliver: "telegram:-100555"
      ending: undelivered
      earlier_answer: "Digest: 5 pull requests merged, no incident open."
      command: cat overnight.txt
      result: "3 pull requests merged\n1 incident open: checkout latency"
      answer: "Digest: 3 pull requests merged, 1 incident open (checkout latency)."
      notes: {cursor: "commit 4f2a91c", style: "Lead with incidents.\nNo more than five lines."}
    - name: db-backup
      schedule: "*/30 * * * *"
      script: backup.sh
      deliver: local
      ending: failing
      result: "Script exited with code 2\nstderr:\npg_dump: no space left on device"
      answer: "backup written: shop.dump (412 MB)"
    - name: disk-watch
      schedule: every 15m
      script: disk.sh
      deliver: slack
      ending: receipt
      answer: "disk: /srv at 91 percent"
    - name: log-audit
      schedule: "0 2 * * *"
      prompt: Read yesterday's access logs and report anything unusual.
      deliver: local
      ending: compressed
      command: zcat access.log.1.gz | sort | uniq -c | sort -rn | head
      result: "  48211 GET /\n   9120 GET /cart\n    311 POST /login\n     12 GET /admin\n      9 GET /robots.txt\n      4 GET /health\n      3 GET /feed\n      2 GET /sitemap.xml\n      1 GET /old"
      answer: "Ten shards read. 12 requests for /admin from one address; nothing else unusual."
      notes: {last_shard: "10"}
    - name: queue-watch
      schedule: every 120m
      prompt: Check the order queue. Say nothing unless it is over 100.
      deliver: slack
      command: queue depth orders
      result: "7"
      answer: "[SILENT]"
    - name: standup-notes
      schedule: "20 9 * * *"
      prompt: Write the standup note from the digest.
      deliver: "slack:C04OPS"
      reads: morning-digest
      command: git log --oneline --since=yesterday
      result: "4f2a91c Cache the tax table\n9be0d13 Retry the payment webhook"
      answer: "Yesterday: tax table cached, payment webhook retried. Today: checkout latency."
    - name: weekly-report
      schedule: "0 9 * * 1"
      prompt: Write the week's sales report.
      deliver: telegram
      paused: true
      command: sales --week
      result: "orders 412, refunds 6"
      answer: "412 orders and 6 refunds this week."
    - name: old-price-check
      schedule: "0 12 * * *"
      prompt: Compare our prices with last month's.
      deliver: local
      paused: true
      command: rm -r /srv/prices/cache && prices --diff
      result: '{"exit_code": -1, "status": "blocked", "error": "BLOCKED: a recursive delete needs approval, and nobody is there to give it."}'
      answer: No price has changed.
      notes: {baseline: "prices-v3.csv"}
  chats:
    - {platform: telegram, kind: group, chat: "-100555", name: shop-alerts, hours_ago: 60, ended: true,
       ask: "Send me a digest here every morning.", answer: "Done: morning-digest runs at 07:00.", state: delivered}
    - {platform: telegram, kind: group, chat: "-100555", name: shop-alerts, hours_ago: 30,
       ask: "Is checkout still slow?", answer: "Yes: p95 is 840 ms, twice the usual.", state: delivered}
    - {platform: slack, kind: channel, chat: C04OPS, name: ops-room, hours_ago: 3, rewound: "Restart the database.",
       ask: "Why do the backups fail?", answer: "/srv is nearly full, so pg_dump has no room.", state: delivered}
    - {platform: telegram, kind: dm, chat: "4402", name: stock-room, hours_ago: 9, context: 104000,
       ask: "Go through this week's supplier lists.", answer: "I have read all 14 lists.",
       running: ["Now match them against the catalogue.", "python match_lists.py --all"]}
    - {platform: slack, kind: channel, chat: C07COPY, name: copywriting, hours_ago: 26, model: house-huge, context: 61000,
       ask: "Reword the summer catalogue.", answer: "All 212 descriptions are reworded."}
    - {platform: discord, kind: group, chat: "88001122", thread: "4471", name: helpdesk, hours_ago: 2, profile: support,
       ask: "注文 1042 の返金をお願いします", answer: "注文 1042 の返金を依頼しました。", state: abandoned}
- name: research
  persona: "You follow new papers on search and ranking.\n"
  env: "TELEGRAM_HOME_CHANNEL=4401\n"
  config: |
    model: {default: house-small, provider: custom, base_url: "http://127.0.0.1:18080/v1"}
    timezone: Asia/Tokyo
    security: {allow_lazy_installs: false}
  jobs:
    - name: 論文スキャン
      schedule: "0 16 * * *"
      prompt: List today's new papers on ranking.
      deliver: telegram
      command: papers --today ranking
      result: 2 new
      answer: Two new papers, both on re-ranking with small models.
      notes: {seen: '["2612.01044", "2612.01190"]'}
    - name: reindex
      schedule: every 360m
      prompt: Rebuild the paper index.
      notes: {indexed_until: "2612.01190", skip: '{"withdrawn": ["2611.00412"], "too_large": []}'}
      deliver: local
      ending: once-abandoned
      command: index rebuild
      takes: 300
      result: 18204 documents
      answer: The index is rebuilt.
- name: support
  persona: "You answer customers' questions kindly, and never promise a date.\n"
  env: "HELPDESK_API_KEY=demo-helpdesk-key\n"
  config: |
    model: {default: house-small, provider: custom, base_url: "http://127.0.0.1:18080/v1"}
    timezone: UTC
    security: {allow_lazy_installs: false}
  jobs:
    - name: ticket-sweep
      schedule: "0 * * * *"
      prompt: |-
        Close solved tickets that have been quiet for three days.
        First read the whole history of every ticket, open or closed.
        Say how many you closed.
      rewrite:
        hours_ago: 12
        ask: A ticket was closed while its customer was still waiting. Please be more careful.
        answer: Sorry about that. The sweep now reads every ticket before it closes one.
        earlier_prompt: |-
          Close solved tickets that have been quiet for three days.
          First read the last reply of each.
          Say how many you closed.
      deliver: local
      command: tickets list --solved --quiet 3d
      result: "#1038\n#1040"
      answer: Closed 2 tickets.
      notes: {last_ticket: "1040"}
