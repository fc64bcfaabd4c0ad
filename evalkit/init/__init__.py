"""Sets a project up: finds its agent, then writes a config, a first case and the workflow."""
