"""Whether a patient, or a whole ward, has far fewer of a model's inputs than its training patients had."""

from wardgraph.profiles import Profile

# No patient has every test, so the count is judged against the usual one and not against all the inputs.
_LEAST_SHARE_OF_USUAL = 0.5


class Coverage:
    """`usual` is how many of the model's `inputs` had been measured in an average window of its training data."""

    def __init__(self, profile: Profile) -> None:
        self.inputs = len(profile.inputs)
        self.usual = sum(1 - spread.missing for spread in profile.inputs.values())

    def is_too_few(self, measured: float) -> bool:
        return measured < _LEAST_SHARE_OF_USUAL * self.usual

    def warning(self, measured: float) -> str | None:
        """What to say of a risk that was made from this many inputs, or None if they are enough."""
        if not self.is_too_few(measured):
            return None
        return f"only {measured:.0f} of the model's {self.inputs} inputs, where {self.usual:.0f} were usual in training"
