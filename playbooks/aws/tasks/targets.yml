- name: "{{ roll_aws_step | capitalize }} the host's targets"
  roll_aws_target:
    step: "{{ roll_aws_step }}"
    groups: "{{ aws_target_groups | default([]) }}"
    id: "{{ aws_target_id | default(ec2_instance_id) | default(instance_id) | default(inventory_hostname) }}"
    registrations: "{{ roll_aws_registrations | default([]) }}"
    surge: "{{ roll_surge | default(false) }}"
    standby_port: "{{ aws_standby_port | default(omit) }}"
    standby_zone: "{{ aws_standby_zone | default(omit) }}"
    outside_vpc: "{{ aws_outside_vpc | default(omit) }}"
    drain_margin: "{{ aws_drain_margin | default(omit) }}"
    healthy_timeout: "{{ aws_healthy_timeout | default(omit) }}"
    poll_interval: "{{ aws_poll_interval | default(omit) }}"
    region: "{{ aws_region | default(omit) }}"
    profile: "{{ aws_profile | default(omit) }}"
    endpoint_url: "{{ aws_endpoint_url | default(omit) }}"
  register: roll_aws_result
  delegate_to: "{{ roll_aws_delegate }}"
  vars:
    # These are read as the delegate's variables, so the host's own must come through hostvars.
    roll_aws_delegate: "{{ hostvars[roll_host].aws_delegate | default('localhost') }}"
    # A variable wins over --become and the inventory. The keyword would lose to the inventory.
    ansible_become: false
    # An interpreter set for `all` is the fleet's, and the controller may not have it.
    ansible_python_interpreter: >-
      {{ ansible_playbook_python if roll_aws_delegate == 'localhost'
         else hostvars[roll_aws_delegate].ansible_python_interpreter | default('auto_silent') }}
