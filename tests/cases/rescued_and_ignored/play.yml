- hosts: web
  gather_facts: false
  serial: 2
  any_errors_fatal: true
  vars_prompt:
    - {name: release, default: "5", private: false}
  tasks:
    - raw: "false"
      ignore_errors: true
    - ping:
      ignore_unreachable: true
      when: false
    - block:
        - {name: Break, fail: {msg: "broke {{ release }}"}}
      rescue:
        - debug: {msg: rescued}
    - pause: {seconds: 1}
      when: inventory_hostname == 'web1'
    - meta: end_host
      when: inventory_hostname == 'web3'
    - raw: touch {{ out }}/{{ inventory_hostname }}.ended

- hosts: web
  gather_facts: false
  tasks:
    - raw: echo {{ ansible_failed_task.name }} {{ ansible_failed_result.msg }} > {{ out }}/{{ inventory_hostname }}
