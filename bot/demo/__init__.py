"""The real bot on the sandbox, with a sample task and a stand-in agent."""
