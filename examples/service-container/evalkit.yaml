# On your own machine: `python server.py`, then `AGENT_URL=http://127.0.0.1:8000 evalkit run`.
agent:
  http: ${AGENT_URL}
watch: [server.py, Dockerfile]
