# An example of your own hooks: probe.yml, drain.yml and restore.yml, beside this file, edit a text file on each balancer.
# Everything runs on this machine. From the top of the checkout:
#
#   ansible-roll run playbooks/textfile/site.yml -i inventories/textfile/hosts.ini \
#     --hooks playbooks/textfile --balancers edge
#
# Meanwhile: watch grep down inventories/textfile/balancers/*
- name: Upgrade the web servers
  hosts: web
  gather_facts: false
  serial: 25%
  tasks:
    - name: Stand in for an upgrade
      ansible.builtin.pause:
        seconds: "{{ upgrade_seconds }}"
