"""What outlasts a run: its journal, its logs, the hosts that it left out. And the lock."""
