# The example: a support agent on a scripted model, so it needs no key.
# examples/support/anthropic.yaml runs the same prompt, tools and cases on a real one.
agent:
  python: examples.support.agent:run
  model: scripted
  timeout: 30
cases: cases
watch: [examples/support/**]
