"""The agents and the recent answers on the Home tab, and the agent pane's suggested prompts."""
