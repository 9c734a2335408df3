"""The only code that imports Ansible. It loads a project once, in a process of its own, and forks for each job."""
