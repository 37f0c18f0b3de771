"""Examples of the integrations with voice assistants and agents, which need no account."""
