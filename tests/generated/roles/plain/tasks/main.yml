- name: in a role
  set_fact:
    from_role: "{{ role_default }} {{ given | default('nothing') }}"
