- block:
    - fail:
  rescue:
    - set_fact: {token: rescued}
