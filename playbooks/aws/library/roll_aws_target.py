"""Takes a host out of its AWS target groups and puts it back."""

from __future__ import annotations

import ipaddress
import re
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from ansible.module_utils.basic import AnsibleModule

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError:
    boto3 = None

DOCUMENTATION = """
module: roll_aws_target
short_description: Probe, drain or restore one host in its AWS target groups
description: The steps of ansible-roll's aws hooks. docs/aws.md describes each setting.
"""

ARGUMENTS = {
    "step": {"required": True, "choices": ["probe", "drain", "restore"]},
    "groups": {"type": "list", "elements": "str", "required": True},
    "id": {"required": True},
    "registrations": {"type": "list", "elements": "dict", "default": []},
    "surge": {"type": "bool", "default": False},
    "standby_port": {"type": "int"},
    "standby_zone": {},
    "outside_vpc": {"type": "bool", "default": False},
    "drain_margin": {"type": "int", "default": 60},
    "healthy_timeout": {"type": "int", "default": 600},
    "poll_interval": {"type": "float", "default": 5},
    "region": {},
    "profile": {},
    "endpoint_url": {},
}


class TargetError(Exception):
    pass


@dataclass
class Registration:
    group: str
    id: str
    port: int
    zone: str | None
    # No listener sent it traffic when it was found, so AWS does not check it and it never becomes healthy.
    unused: bool = False

    def __str__(self) -> str:
        return f"{self.id}:{self.port} in {self.group.split('/')[-2]}"

    def request(self) -> dict[str, Any]:
        zone = {"AvailabilityZone": self.zone} if self.zone else {}
        return {"TargetGroupArn": self.group, "Targets": [{"Id": self.id, "Port": self.port, **zone}]}


@dataclass
class Health:
    state: str
    reason: str | None

    @classmethod
    def of(cls, description: Any) -> Health:
        return cls(description["TargetHealth"]["State"], description["TargetHealth"].get("Reason"))

    def __str__(self) -> str:
        return f"{self.state} ({self.reason})" if self.reason else self.state

    @property
    def gone(self) -> bool:
        return self.reason == "Target.NotRegistered"

    @property
    def draining(self) -> bool:
        # Not `unhealthy.draining`, which is a registered target that fails its checks.
        return self.state == "draining"

    @property
    def registered(self) -> bool:
        return not self.gone and not self.draining

    @property
    def serving(self) -> bool:
        # `unavailable` alone is not enough: it also stands for a fault in the balancer.
        return self.state == "healthy" or self.reason == "Target.HealthCheckDisabled"

    @property
    def unused(self) -> bool:
        return self.reason == "Target.NotInUse"


class Target:
    """One host, in all of its groups."""

    def __init__(self, module: AnsibleModule) -> None:
        self._module = module
        self._settings = module.params
        self._id = _as_aws_writes(module.params["id"])
        self._elb = self._client("elbv2")

    def probe(self) -> dict[str, Any]:
        groups = self._groups()
        found = [pair for group in groups for pair in self._find(group)]
        if not found:
            self._confirm_exists(groups[0])
        registered = [registration for registration, health in found if health.registered]
        if not registered and not self._settings["surge"]:
            names = ", ".join(group["TargetGroupName"] for group in groups)
            self._module.warn(f"{self._id} is not registered in {names}, so it counts as already out of service.")
        if not self._module.check_mode:
            # Someone has just taken it out. No drain will wait for these connections.
            leaving = [registration for registration, health in found if health.draining]
            self._wait_out_draining(leaving, lambda _, health: not health.draining)
        return {"registrations": [asdict(registration) for registration in registered]}

    def drain(self) -> dict[str, Any]:
        registrations = self._registrations()
        if not self._module.check_mode:
            # All before any wait, so that the groups' delays run side by side.
            for registration in registrations:
                if self._health(registration).registered:
                    self._elb.deregister_targets(**registration.request())
            self._wait_out_draining(registrations, lambda _, health: health.gone)
        return {"changed": True}

    def restore(self) -> dict[str, Any]:
        registrations = self._registrations()
        if not self._module.check_mode:
            self._wait_out_draining(registrations, self._register_once_drained)
            self._wait(
                registrations,
                lambda registration, health: health.serving or (registration.unused and health.unused),
                self._settings["healthy_timeout"],
                "It stays registered. Look at the host and the group's health check, or raise aws_healthy_timeout.",
            )
        return {"changed": True}

    def _register_once_drained(self, registration: Registration, health: Health) -> bool:
        if not health.draining:
            # Also when it looks registered: the answer may be older than a failed drain's request.
            self._elb.register_targets(**registration.request())
        return not health.draining

    def _registrations(self) -> list[Registration]:
        if self._settings["surge"]:
            return [registration for group in self._groups() for registration in self._as_standby(group)]
        if not self._settings["registrations"]:
            raise TargetError(
                f"There is no record of where {self._id} was registered. Use these hooks together with their probe, "
                "as --hooks aws does. If the host is out, register it with `aws elbv2 register-targets`."
            )
        return [Registration(**recorded) for recorded in self._settings["registrations"]]

    def _as_standby(self, group: Any) -> list[Registration]:
        port = self._settings["standby_port"] or group["Port"]
        new = Registration(group["TargetGroupArn"], self._id, port, _zone(group, self._settings["standby_zone"]))
        return [registration for registration, health in self._find(group) if health.registered] or [new]

    def _groups(self) -> list[Any]:
        return [self._group(name) for name in dict.fromkeys(self._settings["groups"])]

    def _group(self, name: str) -> Any:
        key = "TargetGroupArns" if name.startswith("arn:") else "Names"
        try:
            group = self._elb.describe_target_groups(**{key: [name]})["TargetGroups"][0]
        except self._elb.exceptions.TargetGroupNotFoundException as error:
            raise TargetError(
                f"There is no target group {name} in {self._elb.meta.region_name}. "
                "Check aws_target_groups, aws_region and aws_profile."
            ) from error
        if group["TargetType"] not in ("instance", "ip"):
            raise TargetError(
                f"Target group {name} has {group['TargetType']} targets, not hosts. Remove it from aws_target_groups."
            )
        return group

    def _id_in(self, group: Any) -> str:
        """An id of the wrong kind would be found nowhere, and the host would stay in that group."""
        if self._id.startswith("i-") != (group["TargetType"] == "instance"):
            kind = "an instance id" if group["TargetType"] == "instance" else "an IP address"
            raise TargetError(
                f"Target group {group['TargetGroupName']} needs {kind}, and {self._id!r} is not one. "
                "Set aws_target_id for this host."
            )
        return self._id

    def _find(self, group: Any) -> list[tuple[Registration, Health]]:
        """The whole group is listed, since a host may be in it on any number of ports."""
        arn, wanted, found = group["TargetGroupArn"], self._id_in(group), []
        for description in self._elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]:
            target, health = description["Target"], Health.of(description)
            if target["Id"] == wanted:
                zone = _zone(group, target.get("AvailabilityZone"))
                found.append((Registration(arn, wanted, target["Port"], zone, health.unused), health))
        return found

    def _confirm_exists(self, group: Any) -> None:
        """To a target group, a mistyped id looks the same as a host that was taken out."""
        if group["TargetType"] == "instance":
            key, hint = "attachment.instance-id", ""
        elif self._settings["outside_vpc"]:
            return
        else:
            key = "ipv6-addresses.ipv6-address" if ":" in self._id else "addresses.private-ip-address"
            hint = " If the address is right and lies outside that VPC, set aws_outside_vpc."
        filters = [{"Name": key, "Values": [self._id]}, {"Name": "vpc-id", "Values": [group["VpcId"]]}]
        if not self._client("ec2").describe_network_interfaces(Filters=filters)["NetworkInterfaces"]:
            raise TargetError(
                f"{self._id} is not in target group {group['TargetGroupName']}, and nothing in {group['VpcId']} has "
                f"that id or address. Correct aws_target_id for this host.{hint}"
            )

    def _health(self, registration: Registration) -> Health:
        return Health.of(self._elb.describe_target_health(**registration.request())["TargetHealthDescriptions"][0])

    def _delay(self, group: str) -> int:
        attributes = self._elb.describe_target_group_attributes(TargetGroupArn=group)["Attributes"]
        return next(int(one["Value"]) for one in attributes if one["Key"] == "deregistration_delay.timeout_seconds")

    def _wait_out_draining(self, pending: list[Registration], done: Callable[[Registration, Health], bool]) -> None:
        delay = max(map(self._delay, {registration.group for registration in pending}), default=0)
        advice = f"The deregistration delay is {delay} s. Raise aws_drain_margin to wait longer."
        self._wait(pending, done, delay + self._settings["drain_margin"], advice)

    def _wait(
        self, pending: list[Registration], done: Callable[[Registration, Health], bool], timeout: int, advice: str
    ) -> None:
        deadline = time.monotonic() + timeout
        while True:
            seen = [(registration, self._health(registration)) for registration in pending]
            late = [pair for pair in seen if not done(*pair)]
            if not late:
                return
            if time.monotonic() >= deadline:
                states = "; ".join(f"{registration} is {health}" for registration, health in late)
                raise TargetError(f"After {timeout} s, {states}. {advice}")
            pending = [registration for registration, _ in late]
            time.sleep(self._settings["poll_interval"])

    def _client(self, service: str) -> Any:
        session = boto3.Session(profile_name=self._settings["profile"], region_name=self._settings["region"])
        # Many hosts poll at once, and AWS throttles by account.
        config = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard", "max_attempts": 6})
        try:
            return session.client(service, endpoint_url=self._settings["endpoint_url"], config=config)
        except ValueError as error:
            raise TargetError(f"{error}\nCheck aws_endpoint_url and aws_region.") from error


def _as_aws_writes(target: str) -> str:
    try:
        return target if re.fullmatch("i-[0-9a-f]+", target) else str(ipaddress.ip_address(target))
    except ValueError:
        raise TargetError(
            f"{target!r} is neither an instance id nor an IP address. Set aws_target_id for this host."
        ) from None


def _zone(group: Any, zone: str | None) -> str | None:
    """AWS takes a zone for IP targets only."""
    return zone if group["TargetType"] == "ip" else None


def check_settings(settings: dict[str, Any]) -> None:
    if not settings["groups"] or not all(settings["groups"]):
        raise TargetError("aws_target_groups names no group. Set it to the names or ARNs of this host's target groups.")
    for name in ("drain_margin", "healthy_timeout", "poll_interval"):
        if settings[name] <= 0:
            raise TargetError(f"aws_{name} is {settings[name]}. Give a number of seconds above 0.")


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    if boto3 is None:
        module.fail_json(msg=f"The aws hooks need boto3. Install it with `{sys.executable} -m pip install boto3`.")
    step = {"probe": Target.probe, "drain": Target.drain, "restore": Target.restore}[module.params["step"]]
    try:
        check_settings(module.params)
        module.exit_json(**step(Target(module)))
    except TargetError as error:
        module.fail_json(msg=str(error))
    except (BotoCoreError, ClientError) as error:
        module.fail_json(
            msg=f"AWS request for {module.params['id']} failed: {error}\n"
            "Check the credentials and their permissions, aws_region and aws_profile."
        )


if __name__ == "__main__":
    main()
