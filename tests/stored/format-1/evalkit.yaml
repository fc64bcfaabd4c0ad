agent: {command: cat reply.json, model: scripted}
