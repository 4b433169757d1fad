"""Accept the sessions that a Java backend of the tutorial wrote. See docs/java-backend.md."""

from functools import partial

from hmdp.addons.java import adoption, commands
from hmdp.admin.commands.sessions import sessions
from hmdp.core.services import Services

_BATCHES_FOR_DOCTOR = 100  # of about 1,000 keys. `sessions adopt` searches them all

sessions.add_command(commands.adopt)


def register(services: Services) -> None:
    services.sessions.adopter = partial(adoption.adopt, services)
    services.addons.redis_notes.append(
        partial(adoption.prefix_hints, services, _BATCHES_FOR_DOCTOR)
    )
