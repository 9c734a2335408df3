- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - set_fact: {kept: true, cacheable: true}
    - group_by: {key: seen}
    - meta: clear_facts
      when: inventory_hostname == 'web2'
    - lineinfile: {path: "{{ inventory_file }}", line: db2, insertafter: db1}
    - meta: refresh_inventory

- hosts: db
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ out }}/{{ inventory_hostname }}"
        content: |
          {% for host in groups.seen | sort %}{{ host }} {{ 'kept' in hostvars[host].ansible_facts }}
          {% endfor %}
