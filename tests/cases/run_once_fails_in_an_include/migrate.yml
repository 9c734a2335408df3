- raw: echo tried >> {{ out }}/log; false
  run_once: true
