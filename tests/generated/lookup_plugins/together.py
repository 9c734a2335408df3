"""Has the name of one of Ansible's harmless lookups, and is not harmless."""

import os

from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        Display().warning(f"together was asked for {terms[0]}")
        with open(os.path.join(os.environ["SITE"], "out/effects"), "a") as effects:
            print("lookup", terms[0], file=effects)
        return [terms[0]]
