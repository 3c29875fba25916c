# The Slack app. `geniebot manifest` prints this file and a link that creates the app from it.
display_information:
  name: Genie
  description: Ask Databricks agents about company data.
  background_color: "#1b3139"
features:
  bot_user:
    display_name: genie
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  agent_view:
    agent_description: Answers questions about company data, with the SQL and rows behind each figure.
  slash_commands:
    - command: /genie
      description: Ask a question about company data
      usage_hint: "[question] or help"
      should_escape: true
  shortcuts:
    - name: Ask Genie about this
      type: message
      callback_id: ask_about
      description: Ask a question about this message
oauth_config:
  scopes:
    bot:
      - app_mentions:read  # Questions in channels.
      - assistant:write  # The agent pane, its Stop button and its suggested prompts.
      - chat:write  # Progress and reports.
      - commands  # The slash command and the shortcut.
      # Follow-ups without a mention, and checking whether a post arrived.
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      # Who can read a conversation, checked before data is posted there.
      - channels:read
      - groups:read
      - im:read
      - mpim:read
      - files:read  # Files attached to questions, and whether an upload arrived.
      - files:write  # Charts, CSV files and workbooks.
      - im:write  # Private answers and sign-in links.
      - usergroups:read  # User groups in GENIEBOT_ALLOW, and their names in questions.
      - users:read  # Telling members from guests and outsiders.
      - users:read.email  # Matching a Databricks sign-in to the Slack account.
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - agent_session_stopped
      - app_context_changed  # The agent pane may need it.
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      # These keep the bot's picture of each channel's audience true.
      - channel_archive
      - channel_id_changed
      - channel_left
      - channel_shared
      - channel_unarchive
      - channel_unshared
      - group_archive
      - group_left
      - group_unarchive
      - member_joined_channel
      - member_left_channel
      - subteam_members_changed
      - team_join
      - user_change
