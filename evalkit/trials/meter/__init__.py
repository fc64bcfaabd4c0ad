"""A loopback proxy that measures the model calls of an agent that knows nothing of it."""
