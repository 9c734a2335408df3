- hosts: web
  gather_facts: false
  tasks:
    - group_by: {key: upgraded}
    - group_by: {key: "odd_{{ inventory_hostname[-1] | int % 2 }}", parents: sorted}
    - raw: sleep {{ (4 - inventory_hostname[-1] | int) * 0.2 }}

- hosts: localhost
  gather_facts: false
  tasks:
    - &list
      raw: echo {{ groups.upgraded | join(',') }} {{ groups.sorted | join(',') }} >> {{ out }}/log
    - meta: refresh_inventory
    - *list
