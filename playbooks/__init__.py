"""Playbooks that ship with the package."""
