- hosts: localhost
  gather_facts: false
  tasks:
    - raw: echo open >> {{ out }}/log

- hosts: all
  gather_facts: false
  tasks:
    - raw: echo base >> {{ out }}/{{ inventory_hostname }}
    - group_by: {key: "odd_{{ inventory_hostname[-1] | int % 2 }}"}

- hosts: web
  gather_facts: false
  tasks:
    - raw: echo web >> {{ out }}/{{ inventory_hostname }}

- hosts: odd_1
  gather_facts: false
  tasks:
    - raw: echo odd >> {{ out }}/{{ inventory_hostname }}

- hosts: localhost
  gather_facts: false
  tasks:
    - raw: echo close $(cat {{ out }}/web* {{ out }}/db* | wc -l) >> {{ out }}/log
