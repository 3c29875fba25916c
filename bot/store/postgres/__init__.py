"""Where the data lives in a PostgreSQL database, and which roles may use it.

The tables are in the schema `geniebot`, and the job engine's in `dbos`. Nothing is granted to other roles.
A role uses the data by being a member of its owner. If there is a role named `geniebot_<database>` and
the bot is a member, that shared role becomes the owner, so that the data outlasts any one login.
"""
