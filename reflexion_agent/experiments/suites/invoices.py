"""Invoices to read into data. The loop checks the shape and the arithmetic; the true values stay hidden."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from random import Random
from typing import Any

from pydantic import BaseModel

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators import Schema
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.suites.data import load, render
from reflexion_agent.experiments.tasks import Task

SIZE = 96

_LAYOUTS = ("plain", "table", "letter", "receipt", "continental", "unsummed")


class Line(BaseModel):
    quantity: int
    unit_price: Decimal


class Invoice(BaseModel):
    number: str
    issued: datetime.date
    lines: list[Line]
    tax: Decimal
    total: Decimal


@dataclass(frozen=True)
class InvoiceTask(Task):
    """`expected` holds the true values, as JSON."""

    @property
    def max_steps(self) -> int:
        return 3

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        return [Schema(Invoice, rules=[has_lines, adds_up])]

    def grade(self, answer: Any) -> bool:
        return bool(Schema(Invoice).evaluate(answer, Context()).value == Invoice.model_validate(self.expected))

    def plain_prompt(self, requirements: Sequence[str] = ()) -> str:
        _, _, document = self.task.partition("\n\n")
        return render("invoices.asked_plainly", document=document)


def has_lines(invoice: Invoice) -> Iterator[Finding]:
    if not invoice.lines:
        yield Finding("lines", "at least one", "none", "Add one for each thing sold.")


def adds_up(invoice: Invoice) -> Iterator[Finding]:
    computed = _net(invoice.lines) + invoice.tax
    if computed != invoice.total:
        repair = "Check each quantity, the price of one unit, and that tax is an amount of money, not a rate."
        yield Finding("total", f"{computed} (your lines plus your tax)", str(invoice.total), repair)


def generate() -> tuple[Task, ...]:
    random = Random("invoices")
    return tuple(_task(number, random) for number in range(SIZE))


def _task(number: int, random: Random) -> InvoiceTask:
    words = load("invoices")
    layout = _LAYOUTS[number % len(_LAYOUTS)]
    seller, goods = random.choice(list(words["sellers"].items()))
    items = random.sample(goods, random.choice((1, 2, 2, 3)))
    rate = random.choice((5, 8, 10, 20))
    invoice = _invoice(len(items), rate, random)
    due = invoice.issued + datetime.timedelta(days=random.choice((14, 30, 45)))
    date_style = random.choice(words["date_styles"])
    document = render(
        f"invoices.{layout}",
        invoice=invoice,
        seller=seller,
        rows=list(zip(items, invoice.lines, strict=True)),
        net=_net(invoice.lines),
        rate=rate,
        order=f"PO-{random.randrange(100, 1000)}",
        issued=date_style.format(date=invoice.issued, month=words["months"][invoice.issued.month - 1]),
        due=date_style.format(date=due, month=words["months"][due.month - 1]),
    )
    text = render("invoices.task", document=document)
    return InvoiceTask(f"invoices-{number + 1:02}-{layout}", text, expected=invoice.model_dump(mode="json"))


def _invoice(length: int, rate: int, random: Random) -> Invoice:
    lines = [
        Line(quantity=random.randint(1, 9), unit_price=Decimal(random.randrange(150, 6000, 5)).scaleb(-2))
        for _ in range(length)
    ]
    tax = (_net(lines) * rate / 100).quantize(Decimal("0.01"), ROUND_HALF_UP)
    return Invoice(
        number=f"{random.choice(('INV-', 'A', 'F-', 'R'))}{random.randrange(1000, 10000)}",
        issued=datetime.date(2025, 1, 1) + datetime.timedelta(days=random.randrange(365)),
        lines=lines,
        tax=tax,
        total=_net(lines) + tax,
    )


def _net(lines: list[Line]) -> Decimal:
    return sum((line.quantity * line.unit_price for line in lines), Decimal(0))
