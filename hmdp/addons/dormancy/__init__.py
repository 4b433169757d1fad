"""A code alone does not open an account whose number may be recycled. See docs/factors.md."""

from hmdp.core.settings import Setting, types

NEEDS = ["factors"]  # for its tickets. This also puts its login guard before ours

DORMANT_AFTER = Setting("DORMANT_AFTER", types.ZeroOrMore, 0, turns_on=True)
