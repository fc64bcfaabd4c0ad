agent:
  python: agent:run
watch: [agent.py]
