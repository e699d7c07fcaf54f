"""Everything that knows how Slack speaks and looks."""
