- debug: {msg: installing}
  changed_when: true
  notify: restart
