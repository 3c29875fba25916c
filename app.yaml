# Databricks Apps. Each valueFrom names one of the app's resources: see docs/deploy-databricks-apps.md.
command: [python, -m, bot, run]
env:
  - name: SLACK_BOT_TOKEN
    valueFrom: slack-bot-token
  - name: SLACK_APP_TOKEN
    valueFrom: slack-app-token
  - name: GENIE_AGENT_ID
    valueFrom: genie-space
  - name: GENIEBOT_LAKEBASE_ENDPOINT
    valueFrom: postgres
  # Who may ask with the app's access. Start with your own Slack member id.
  - name: GENIEBOT_ALLOW
    value: your-member-id
