"""The side of scripts and agents: programs that reach the running bot through its API."""
