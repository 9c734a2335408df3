"""moto's server on loopback, with the parts of a target group that moto leaves out.

moto keeps one port for a target, drops its zone, and goes from registered to gone at once.
"""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

REGION = "eu-west-1"
HEALTHY = ("healthy", None)
DRAINING = ("draining", "Target.DeregistrationInProgress")
GONE = ("unused", "Target.NotRegistered")


class Targets:
    """Stands in for moto's record of registrations. A test sets `drains_to` and `registers_as` to hold a state."""

    def __init__(self):
        self.health = {}
        self.changes = []
        self.polls = 0
        self.drains_to = GONE
        self.registers_as = HEALTHY

    def install(self, patch):
        from moto.elbv2.models import ELBv2Backend

        for name in ("register_targets", "deregister_targets", "describe_target_health"):
            patch.setattr(ELBv2Backend, name, getattr(self, name))

    def register_targets(self, group, targets):
        self._change("register", group, targets, self.registers_as)

    def deregister_targets(self, group, targets):
        self._change("deregister", group, targets, self.drains_to)

    def describe_target_health(self, group, targets):
        self.polls += 1
        listed = [key for key, health in list(self.health.items()) if key[0] == _name(group) and health != GONE]
        return [self._describe(key) for key in [_key(group, target) for target in targets] or listed]

    def set_all(self, health):
        self.health = dict.fromkeys(self.health, health)

    def _change(self, verb, group, targets, health):
        for key in (_key(group, target) for target in targets):
            self.health[key] = health
            self.changes.append((verb, *key))

    def _describe(self, key):
        state, reason = self.health.get(key, GONE)
        target = {"Id": key[1], "Port": key[2], "AvailabilityZone": key[3]}
        return SimpleNamespace(target=target, target_health={"State": state, "Reason": reason})


def _name(arn):
    return arn.split("/")[-2]


def _key(group, target):
    return _name(group), target["Id"], int(target["Port"]), target.get("AvailabilityZone")


class Account:
    def __init__(self, url):
        import boto3

        self.url = url
        self.elb, self.ec2 = (boto3.Session().client(name, REGION, endpoint_url=url) for name in ("elbv2", "ec2"))
        self._vpc = self.ec2.create_vpc(CidrBlock="192.0.2.0/24")["Vpc"]["VpcId"]
        self._subnet = self.ec2.create_subnet(VpcId=self._vpc, CidrBlock="192.0.2.0/25")["Subnet"]["SubnetId"]

    def instances(self, count):
        started = self.ec2.run_instances(ImageId="ami-1", MinCount=count, MaxCount=count, SubnetId=self._subnet)
        return [instance["InstanceId"] for instance in started["Instances"]]

    def group(self, name, *targets, kind="instance", delay=300):
        """Each target is (id, port) or (id, port, zone)."""
        made = self.elb.create_target_group(Name=name, Protocol="HTTP", Port=80, VpcId=self._vpc, TargetType=kind)
        arn = made["TargetGroups"][0]["TargetGroupArn"]
        attribute = {"Key": "deregistration_delay.timeout_seconds", "Value": str(delay)}
        self.elb.modify_target_group_attributes(TargetGroupArn=arn, Attributes=[attribute])
        for target in targets:
            described = dict(zip(("Id", "Port", "AvailabilityZone"), target, strict=False))
            self.elb.register_targets(TargetGroupArn=arn, Targets=[described])
        return arn

    def members(self, arn):
        found = self.elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
        return {tuple(each["Target"].values()) for each in found}

    def clear(self):
        for group in self.elb.describe_target_groups()["TargetGroups"]:
            self.elb.delete_target_group(TargetGroupArn=group["TargetGroupArn"])


@contextmanager
def moto_server(folder):
    """While it runs, this process and its children have dummy credentials and no way to find others."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        (folder / "empty").touch()
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, str(folder / "empty"))
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
        server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        try:
            url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
            # Should the hooks lose aws_endpoint_url, a request still goes nowhere else.
            patch.setenv("AWS_ENDPOINT_URL", url)
            yield Account(url)
        finally:
            server.stop()
