from jinja2 import pass_context


@pass_context
def named(context, value):
    return f"{context['inventory_hostname']}:{value}"


class FilterModule:
    def filters(self):
        """In place of one of Jinja's and one of Ansible's, and called in another way than they are."""
        return {"lower": named, "basename": named}
