"""The kinds of agent. Each is imported only when the config names it."""
