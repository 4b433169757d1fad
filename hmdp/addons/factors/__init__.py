"""What every second factor shares: the login's second step, recovery codes, and the admins' rule.

See docs/factors.md.
"""

from hmdp.core.settings import DAY, HOUR, Setting, types
from hmdp.core.settings.types import Window

ADMIN_SECOND_FACTOR = Setting("ADMIN_SECOND_FACTOR", types.Flag, False, turns_on=True)
LIMIT_GUESS_FACTOR = Setting(
    "LIMIT_GUESS_FACTOR", types.Windows, (Window(10, HOUR), Window(20, DAY))
)
