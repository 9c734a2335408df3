- hosts: web
  gather_facts: false
  tasks:
    - include_tasks: step.yml
      loop: [a, b]
    - include_role: {name: note}
      vars: {word: one}
    - include_role: {name: note}
      vars: {word: two}
    - include_tasks: alone.yml
      run_once: true
    - raw: wc -l < {{ out }}/log > {{ out }}/{{ inventory_hostname }}
