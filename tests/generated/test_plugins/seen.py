import os


def seen(value):
    with open(os.path.join(os.environ["SITE"], "out/effects"), "a") as effects:
        print("test", value, file=effects)
    return True


class TestModule:
    def tests(self):
        return {"seen": seen}
