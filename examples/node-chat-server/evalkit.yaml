agent:
  http:
    start: node server.mjs # evalkit picks a free PORT, starts the server and stops it
    ready: http://127.0.0.1:${PORT}/health
    url: http://127.0.0.1:${PORT}/api/chat
    headers: {X-Api-Key: development}
    body:
      conversationId: $.session
      query: {text: $.message}
    reply:
      output: $.data.text
      tool_calls: $.data.actions
watch: [server.mjs]
