import os

calls = []


def noted(value):
    """Leaves a trace, and counts its calls in this process."""
    calls.append(value)
    with open(os.path.join(os.environ["SITE"], "out/effects"), "a") as effects:
        print("filter", value, file=effects)
    return f"{value}#{len(calls)}"


class FilterModule:
    def filters(self):
        return {"noted": noted, "title": noted, "b64encode": noted}
