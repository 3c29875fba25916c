"""Getting messages and files into Slack: once, in order, and in the best form that it will take."""
