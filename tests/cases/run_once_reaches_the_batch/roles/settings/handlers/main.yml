- name: reload
  raw: echo reloaded >> {{ out }}/{{ inventory_hostname }}
