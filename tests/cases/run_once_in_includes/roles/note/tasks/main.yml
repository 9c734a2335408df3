- raw: echo role {{ word }} >> {{ out }}/log
  run_once: true
