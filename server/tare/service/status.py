"""The totals and the footer."""

from dataclasses import dataclass

from tare.agent.session import Session
from tare.agent.workbench import NO_MODEL
from tare.context.history import checklist_of, choices_of
from tare.schema.blocks import Context
from tare.schema.entries import Reply, Spend
from tare.schema.models import ModelFacts
from tare.schema.text import dollars, short_count
from tare.service import labels
from tare.service.wire.transcript import Status
from tare.session import describe


@dataclass(frozen=True, slots=True)
class Totals:
    """Over every branch: what was paid stays paid."""

    input: int
    cached: int
    output: int
    cost: float | None
    partly_priced: bool

    @property
    def money(self) -> list[str]:
        return [] if self.cost is None else [dollars(self.cost) + "+" * self.partly_priced]

    def __str__(self) -> str:
        cached = f" ({self.cached / self.input:.0%} cached)" if self.cached else ""
        tokens = [f"in {short_count(self.input)}{cached}", f"out {short_count(self.output)}"]
        return " · ".join([*tokens, *self.money])


def totals_of(context: Context, facts: ModelFacts) -> Totals:
    paid = [
        (entry.usage, entry.cost)
        for entry in context.entries
        if (type(entry) is Reply or type(entry) is Spend) and entry.usage
    ]
    costs = [cost for _, cost in paid if cost is not None]
    return Totals(
        input=sum(usage.input for usage, _ in paid),
        cached=sum(usage.cache_read for usage, _ in paid),
        output=sum(usage.output for usage, _ in paid),
        cost=sum(costs) if costs or (facts.prices and not paid) else None,
        partly_priced=len(costs) < len(paid),
    )


def status_of(session: Session, context: Context) -> Status:
    facts, config = session.scale(context.profile.model).facts, session.bench.settings().config
    totals, estimated, chosen = (
        totals_of(context, facts),
        context.estimated,
        choices_of(context.entries),
    )
    full = "~" * context.approximate + labels.share(estimated, facts.window)
    checklist = checklist_of(context)
    return Status(
        title=describe.title(context.entries),
        running=False,
        activity="",
        model=chosen.model or config.model,
        active_model=facts.model,
        mode=chosen.mode or config.permissions.mode,
        effort=chosen.effort or config.effort,
        estimated=estimated,
        window=facts.window,
        cost=totals.cost,
        footer=f"{totals} · {full} of {short_count(facts.window)}",
        short=" · ".join([full, *totals.money]),
        checklist=checklist.origin.content.text if checklist else None,
        setup=_setup(session, facts),
        warnings=warnings_of(session),
    )


def warnings_of(session: Session) -> tuple[str, ...]:
    found = [*session.log.warnings[:10], *session.problems, *session.bench.mcp.problems()]
    if ignored := session.bench.settings().ignored:
        found.append(
            f"This project is not trusted, so these settings of its own are ignored: "
            f"{', '.join(ignored)}. /trust allows them."
        )
    return tuple(found)


def _setup(session: Session, facts: ModelFacts) -> str | None:
    catalogue = session.bench.catalogue()
    if session.chosen_model() == "auto" and catalogue.tiers() is None:
        return NO_MODEL
    endpoint = catalogue.endpoint(facts.profile.provider)
    if endpoint.needs_key and not endpoint.key:
        name = endpoint.provider
        return f"There is no key for {name}. Run `tare login {name}`, or set {endpoint.key_env}."
    return None
