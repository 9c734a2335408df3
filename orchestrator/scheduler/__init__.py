"""Decides what happens next. No I/O, clock or Ansible: events in, commands out."""
