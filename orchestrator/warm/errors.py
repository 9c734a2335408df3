"""Ansible's errors as text."""

import io
from contextlib import redirect_stderr

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from orchestrator.errors import RollError
from orchestrator.warm import compat


def error_text(error: BaseException) -> str:
    """What ansible-playbook would print, with its file, line and excerpt."""
    if isinstance(error, RollError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"A plugin exited: {error}"
    if not isinstance(error, AnsibleError):
        return compat.mask(f"Unexpected {type(error).__name__}: {error}")
    # A broken host_vars file is reported through an error that has lost the file's name.
    cause = error.__context__
    if not error.obj and isinstance(cause, AnsibleError) and cause.obj and str(cause) == str(error):
        error = cause
    with redirect_stderr(io.StringIO()) as said:
        Display().error(compat.displayable(error), wrap_text=False)
    text = said.getvalue().strip() or compat.mask(str(error))
    return text.removeprefix("[ERROR]: ").removeprefix("ERROR! ")
