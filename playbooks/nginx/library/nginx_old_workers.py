#!/usr/bin/python
"""Waits for the workers from before a reload to end, and with them every request that they passed on."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.nginx_processes import is_running, within


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "workers": {"type": "list", "elements": "str", "required": True},
            "timeout": {"type": "float", "required": True},
        },
        supports_check_mode=True,
    )
    workers, timeout = module.params["workers"], module.params["timeout"]
    if not within(timeout, lambda: not any(map(is_running, workers))):
        pids = ", ".join(worker.partition("@")[0] for worker in workers if is_running(worker))
        module.fail_json(
            msg=f"nginx's old workers ({pids}) still have connections after {timeout:g}s, perhaps to this host."
            " Raise nginx_drain_timeout, or set `worker_shutdown_timeout` in nginx to end them."
        )
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
