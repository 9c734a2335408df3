- name: restart
  raw: echo restarted >> {{ out }}/{{ inventory_hostname }}
