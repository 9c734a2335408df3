- raw: echo backup {{ inventory_hostname }} >> {{ out }}/log
- raw: echo migrate {{ inventory_hostname }} >> {{ out }}/log
  run_once: true
