#!/bin/sh
# WANT_JSON
echo '{"changed": false, "ansible_facts": {"from_fact": "fact", "only_fact": "fact"}}'
