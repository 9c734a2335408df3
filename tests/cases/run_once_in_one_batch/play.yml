- hosts: web
  gather_facts: false
  tasks:
    - wait_for: {timeout: 1}
      when: inventory_hostname == 'web1'
    - set_fact: {before: "{{ migration is defined }}", token: "own {{ inventory_hostname }}"}
    - shell: echo {{ inventory_hostname }} >> {{ out }}/migrations; echo 7
      run_once: true
      register: migration
    - set_fact: {token: "shared by {{ inventory_hostname }}"}
      run_once: true
    - set_fact: {on_db: "{{ inventory_hostname }}"}
      run_once: true
      delegate_to: db1
      delegate_facts: true
    - add_host: {name: "made_by_{{ inventory_hostname }}", groups: made}
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}"
        content: |
          {{ before }} {{ migration.stdout }} {{ token }} {{ hostvars.db1.on_db }} {{ groups.made | join(',') }}
          {{ ansible_play_batch | join(',') }}

- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ out }}/after"
        content: "{{ groups.web | map('extract', hostvars, 'token') | join(',') }} {{ groups.made | join(',') }}"
