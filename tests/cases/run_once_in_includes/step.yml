- raw: echo {{ item }} {{ inventory_hostname }} >> {{ out }}/log
  run_once: true
