"""The GitHub Action: everything that knows GitHub."""
