"""Extract an invoice, and cross-check its figures in exact decimal arithmetic."""

from collections.abc import Iterator
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from pydantic import BaseModel
from smolagents import Model

from reflexion_agent import Finding, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Schema

TAX_RATE = Decimal("0.20")
DOCUMENT = """Issued: 2026-03-02
Due: 2026-04-01
Notebook: quantity 3, price 4.10, amount 12.30
Stapler: quantity 2, price 7.35, amount 14.70
Tax: 5.40
Total: 32.40"""


class Line(BaseModel):
    quantity: int
    price: Decimal
    amount: Decimal


class Invoice(BaseModel):
    issued: date
    due: date
    lines: list[Line]
    tax: Decimal
    total: Decimal


def figures_agree(invoice: Invoice) -> Iterator[Finding]:
    for index, line in enumerate(invoice.lines):
        if line.amount != (product := line.quantity * line.price):
            yield Finding(f"lines[{index}].amount", str(product), str(line.amount), "Copy this line again.")
    net = sum((line.amount for line in invoice.lines), Decimal())
    if invoice.tax != (tax := (net * TAX_RATE).quantize(Decimal("0.01"), ROUND_HALF_UP)):
        yield Finding("tax", f"{tax} on these lines", str(invoice.tax), "Copy every line and the tax again.")
    if invoice.total != net + invoice.tax:
        yield Finding("total", str(net + invoice.tax), str(invoice.total), "Copy every line and the total again.")


def dates_in_order(invoice: Invoice) -> Iterator[Finding]:
    if invoice.due < invoice.issued:
        yield Finding("due", f"{invoice.issued} or later", str(invoice.due), "Copy both dates again.")


def copied_from_the_document(invoice: Invoice) -> Iterator[Finding]:
    """Invented figures can agree with each other too."""
    printed = {
        "issued": f"Issued: {invoice.issued}",
        "due": f"Due: {invoice.due}",
        "total": f"Total: {invoice.total:.2f}",
    }
    for index, line in enumerate(invoice.lines):
        printed[f"lines[{index}]"] = f"quantity {line.quantity}, price {line.price:.2f}, amount {line.amount:.2f}"
    for field, text in printed.items():
        if text not in DOCUMENT:
            yield Finding(field, "a value from the invoice", text, "Copy it exactly.")


def main(model: Model) -> ReflexionResult:
    schema = Schema(Invoice, rules=[figures_agree, dates_in_order, copied_from_the_document])
    agent = ReflexionAgent([], model, evaluators=[schema], max_trials=3, max_steps=3)
    result = agent.run(f"Extract the data of this invoice.\n\n{DOCUMENT}")
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
