role_default: "{{ word }}-{{ number }}"
