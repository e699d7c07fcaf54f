"""What a Slack id says about what it names."""


def is_dm(channel: str) -> bool:
    return channel.startswith("D") and channel.isupper()  # Not a name, such as "Deploys".


def is_group(member: str) -> bool:
    return member.startswith("S")


def is_person(address: str) -> bool:
    return address.startswith(("U", "W"))
