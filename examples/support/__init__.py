"""A support agent for a shop: a prompt, tools, and a scripted model that follows them."""
