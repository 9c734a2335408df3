- hosts: web
  gather_facts: false
  order: reverse_inventory
  vars: {shared_disk: false}
  tasks:
    - include_tasks: prepare.yml
      run_once: true
    - raw: echo first {{ inventory_hostname }} >> {{ out }}/log
      when: inventory_hostname == ansible_play_batch[0]
    - raw: echo never >> {{ out }}/log
      run_once: true
      when: inventory_hostname == ansible_play_hosts_all[0]
    - raw: touch {{ out }}/{{ inventory_hostname }}.stopped
    - raw: touch {{ out }}/{{ inventory_hostname }}.copied
      run_once: "{{ shared_disk }}"
    - debug: {msg: done}
      run_once: true
