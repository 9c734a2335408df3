"""Python compiles Ansible's module utilities again for every task, since they come in a zip. That is half of what
a task on a local host costs, so the tests' hosts keep the compiled code."""

import hashlib
import marshal
import os
import zipimport

compile_source = zipimport._compile_source


def compile_once(path, source):
    kept = os.path.join(os.environ["COMPILED_MODULES"], hashlib.sha1(source).hexdigest())
    try:
        with open(kept, "rb") as file:
            return marshal.loads(file.read())
    except FileNotFoundError:
        code = compile_source(path, source)
    with open(f"{kept}.{os.getpid()}", "wb") as file:
        marshal.dump(code, file)
    os.replace(file.name, kept)
    return code


zipimport._compile_source = compile_once
