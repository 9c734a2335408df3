"""Each workload beside its peers, in one run."""
