"""The version of every JSON form. It changes when a field is removed or changes its meaning."""

SCHEMA = 1
