loaded: "{{ word }} from a file"
v0: loaded
