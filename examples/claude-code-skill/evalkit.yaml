# Does Claude Code load the changelog skill when it should, and then follow it?
#   pip install claude-agent-sdk    # holds the binary; not needed if `claude` is on PATH
#   ANTHROPIC_API_KEY=... evalkit run --config examples/claude-code-skill/evalkit.yaml -k 2
agent:
  claude_code:
    max_turns: 10
  model: claude-sonnet-5-6
  timeout: 180
cases: cases
watch: [.claude/**]
budget:
  smoke: {usd: 3}
  full: {usd: 8}
