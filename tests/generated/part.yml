- name: included
  set_fact:
    from_part: "{{ from_part | default([]) + [given | default(outer | default('nothing'))] }}"
- name: included and skipped
  command: "false"
  when: number < 0
