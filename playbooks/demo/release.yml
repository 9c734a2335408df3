# What the demo installs on each host.
version: "2.1"
