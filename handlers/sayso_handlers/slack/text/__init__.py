"""Text on its way to and from Slack.

escaping                                     keeps text from pinging or forging
markdown, markdown_blocks, markdown_inline   splits and escapes an answer
message_text, block_text, markup             reads an incoming message
"""
