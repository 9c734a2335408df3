- set_fact: {"shared_{{ word }}": "{{ inventory_hostname }}"}
  run_once: true
- set_fact: {"own_{{ word }}": "{{ inventory_hostname }}"}
