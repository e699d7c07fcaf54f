"""`sayso eval`: scenarios played through the real loop, with canned tools and no Slack."""
