"""Who is asked for a proof of work, and when."""

from hmdp.abuse.challenges import Challenges
from hmdp.addons.challenge.work import nonce_if_solved
from hmdp.core.errors import ChallengeRequired
from hmdp.core.services import Services


class ChallengeGuard:
    def __init__(self, services: Services) -> None:
        self._secret_key = services.secret_key
        self._refusals = services.metrics.refusals.labels("challenge")
        self._challenges = Challenges(services.store, services.settings)
        self._is_auto = services.settings.challenge == "auto"

    def admit(self, delivery_id: str, proof: str, *, is_known_device: bool) -> None:
        may_send = is_known_device or self._spend(proof)
        if self._is_auto:
            may_send = self._challenges.admit(delivery_id, is_proved=may_send)
        if not may_send:
            self._refusals.inc()
            raise ChallengeRequired

    def note_unsent(self, delivery_id: str) -> None:
        if self._is_auto:
            self._challenges.note_unsent(delivery_id)

    def note_used(self, delivery_id: str) -> None:
        if self._is_auto:
            self._challenges.note_used(delivery_id)

    def _spend(self, proof: str) -> bool:
        nonce = nonce_if_solved(self._secret_key, proof) if proof else None
        return nonce is not None and self._challenges.spend(nonce)
