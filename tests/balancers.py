"""Two balancers that are folders: a host is out of service wherever it has a file. Hooks log what they do."""

from tests.site import play, sh

HOST, PLACE = "{{ roll_host }}", "{{ roll_balancer }}"


def step(name, action="true", where=f"{HOST} {PLACE}"):
    """A file `fail-drain-web1-edge2` makes the step fail; `break-...` makes it fail after its action."""
    label = f"{name} {where}"
    switch = label.replace(" {{", "-{{")
    return sh(f"log {label}; [ ! -e ../fail-{switch} ] && {action} && [ ! -e ../break-{switch} ]")


def balance(site, *steps, web=3, extra="", **groups):
    """Writes a playbook and a folder of hooks, and returns the arguments that use them."""
    site.hosts(extra, web=web, edge=2, **groups)
    site.playbook(play(step("upgrade", "touch new-$h", "{{ inventory_hostname }}"), serial=1))
    mark = f"{PLACE}.{HOST}"
    finding = {"set_fact": {"roll_in_service": "{{ (out ~ '/' ~ roll_balancer ~ '.' ~ roll_host) is not exists }}"}}
    hooks = {
        "probe": play(
            {"fail": None, "when": "(out ~ '/../fail-probe-' ~ roll_host ~ '-' ~ roll_balancer) is exists"},
            finding,
            hosts="edge",
        ),
        "drain": play(step("drain", f"touch {mark}"), hosts="edge"),
        "restore": play(step("restore", f"rm -f {mark}"), hosts="edge"),
        "verify": play(step("verify", where=HOST), hosts=HOST),
        "rollback": play(step("rollback", f"rm -f ../fail-verify-{HOST}", where=HOST), hosts=HOST),
    }
    for name in ("drain", "restore", *steps):
        site.playbook(hooks[name], name=f"hooks/{name}.yml")
    return ["--hooks", "hooks", "--balancers", "edge"]


def really_out(site):
    found = {}
    for path in sorted(site.out.glob("edge*.*")):
        found.setdefault(path.suffix[1:], []).append(path.stem)
    return found


def take_out(site, host, *balancers):
    for balancer in balancers or ("edge1", "edge2"):
        (site.out / f"{balancer}.{host}").touch()


def steps_of(site, host):
    """Without the balancers, whose order is not fixed."""
    steps = [line.split()[0] for line in site.log if line.split()[1:2] == [host]]
    return [
        name
        for index, name in enumerate(steps)
        if name not in ("drain", "restore") or steps[index - 1 : index] != [name]
    ]


def most_out(log, among="web"):
    out, most = set(), 0
    for name, host, *balancer in (line.split() for line in log if line.startswith(("drain", "restore"))):
        if host.startswith(among):
            (out.add if name == "drain" else out.discard)((host, *balancer))
            most = max(most, len({host for host, *_ in out}))
    return most
