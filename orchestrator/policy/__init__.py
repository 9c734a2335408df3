"""Turns options and what Ansible loaded into stages and limits, or into a refusal."""
