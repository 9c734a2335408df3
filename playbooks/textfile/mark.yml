# lineinfile would do too, but starts Python for each edit. The name is only compared, never read as a pattern or code.
- name: Mark the host {{ pool_state }}
  ansible.builtin.raw: >-
    file={{ pool_file | quote }} && cp -p "$file" "$file.new" &&
    host={{ roll_host | quote }} state={{ pool_state }} awk '
    BEGIN { host = ENVIRON["host"] }
    $0 == host " up" || $0 == host " down" { $0 = host " " ENVIRON["state"]; found = 1 }
    { print }
    END { if (!found) { print FILENAME " has no line for " host > "/dev/stderr"; exit 1 } }
    ' "$file" > "$file.new" && mv "$file.new" "$file" || { rm -f "$file.new"; exit 1; }
