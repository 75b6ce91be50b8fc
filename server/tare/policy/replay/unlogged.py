"""The size of what an imported agent sent but did not log: its prompt, tools and reminders."""

from msgspec import Struct


class UnloggedSize(Struct):
    """Sized by one call, it then grows with each step at the mean rate of the calls so far."""

    first: int
    first_step: int
    rate: float = 0

    def at(self, step: int) -> int:
        return max(0, round(self.first + self.rate * (step - self.first_step)))

    def learn(self, step: int, unexplained: int) -> None:
        if step > self.first_step:
            self.rate = (unexplained - self.first) / (step - self.first_step)
