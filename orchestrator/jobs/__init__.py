"""Starts the warm process, and each job through ansible-runner."""
