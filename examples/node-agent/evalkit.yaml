agent:
  command: node agent.mjs # in a fresh copy of the case's fixture
watch: [agent.mjs]
