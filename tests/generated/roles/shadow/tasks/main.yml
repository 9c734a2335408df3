- name: shadowed
  debug:
    msg: "{{ word | lower }}"
