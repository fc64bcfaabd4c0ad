# The same prompt, tools and cases on a real model:
#   evalkit run --config examples/support/anthropic.yaml --set smoke
agent:
  anthropic:
    system: prompt.md
    tools: tools.json
    max_turns: 8
  model: claude-haiku-5-5
  needs: [ANTHROPIC_API_KEY]
cases: ../../cases
budget:
  smoke: {usd: 1}
  full: {usd: 3}
