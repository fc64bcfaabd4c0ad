FROM python:3.13-slim
COPY server.py .
ENV BIND=0.0.0.0
HEALTHCHECK --interval=1s --retries=30 CMD ["python", "-c", "import socket; socket.create_connection(('127.0.0.1', 8000))"]
CMD ["python", "server.py"]
