agent:
  python: agent:run # under .venv's Python if there is one, else the PATH's
watch: [agent.py, requirements.txt]
