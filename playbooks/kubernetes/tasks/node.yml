- name: "{{ roll_kubernetes_step | capitalize }} the node"
  roll_kubernetes_node:
    step: "{{ roll_kubernetes_step }}"
    node: "{{ kubernetes_node | default(inventory_hostname) }}"
    surge: "{{ roll_surge | default(false) }}"
    kubectl: "{{ kubernetes_kubectl | default(omit) }}"
    kubeconfig: "{{ kubernetes_kubeconfig | default(omit) }}"
    context: "{{ kubernetes_context | default(omit) }}"
    drain_timeout: "{{ kubernetes_drain_timeout | default(omit) }}"
    ready_timeout: "{{ kubernetes_ready_timeout | default(omit) }}"
    force: "{{ kubernetes_force | default(omit) }}"
    delete_emptydir_data: "{{ kubernetes_delete_emptydir_data | default(omit) }}"
    disable_eviction: "{{ kubernetes_disable_eviction | default(omit) }}"
  register: roll_kubernetes_result
  delegate_to: "{{ roll_kubernetes_delegate }}"
  vars:
    # These are read as the delegate's variables, so the host's own must come through hostvars.
    roll_kubernetes_delegate: "{{ hostvars[roll_host].kubernetes_delegate | default('localhost') }}"
    # A variable wins over --become and the inventory. The keyword would lose to the inventory.
    ansible_become: "{{ hostvars[roll_host].kubernetes_become | default(false) }}"
    # An interpreter set for `all` is the fleet's, and the controller may not have it.
    ansible_python_interpreter: >-
      {{ ansible_playbook_python if roll_kubernetes_delegate == 'localhost'
         else hostvars[roll_kubernetes_delegate].ansible_python_interpreter | default('auto_silent') }}
