"""A support agent looks up an order, refunds it and mails the customer. Its first answer is made to fail.

The customer still gets one refund and one mail, and the mail is checked before it can go out. The refund has no
wrapper at all: an undeclared tool is held in later trials. All of it happens in memory.
"""

from dataclasses import dataclass, field

from smolagents import Model, Tool, tool

from reflexion_agent import Context, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.tools import checked, deferred, read_only

TASK = "The kettle of order 1042 arrived broken. Look up the order, refund it, and mail the customer about the refund."
ORDERS = {1042: {"item": "kettle", "dollars": 35, "customer": "ann@example.org"}}


@dataclass
class Shop:
    refunds: list[int] = field(default_factory=list)
    outbox: list[tuple[str, str]] = field(default_factory=list)


def is_customer(address: str) -> tuple[bool, str]:
    known = any(order["customer"] == address for order in ORDERS.values())
    return known, "" if known else "That is no customer's address. Look up the order to find it."


def tools_of(shop: Shop) -> list[Tool]:
    @tool
    def look_up(order: int) -> str:
        """Gives an order's item, price and customer.

        Args:
            order: The order's number.
        """
        return str(ORDERS[order])

    @tool
    def refund(order: int) -> str:
        """Refunds an order in full.

        Args:
            order: The order's number.
        """
        shop.refunds.append(order)
        return f"Refunded {ORDERS[order]['dollars']} dollars."

    @tool
    def mail(to: str, body: str) -> str:
        """Sends a mail.

        Args:
            to: The customer's address.
            body: What the mail says.
        """
        shop.outbox.append((to, body))
        return "Sent."

    criteria = ["At most 80 words.", 'It mentions "1042".']
    return [read_only(look_up), refund, checked(deferred(mail), body=criteria, to=is_customer)]


def forced_failure(answer: object, context: Context) -> tuple[bool, str]:
    return (True, "") if context.trial > 1 else (False, "The first answer is rejected on purpose.")


def main(model: Model, shop: Shop) -> ReflexionResult:
    def is_refunded(answer: object) -> tuple[bool, str]:
        return bool(shop.refunds), "" if shop.refunds else "Call refund."

    def queues_one_mail(answer: object, context: Context) -> tuple[bool, str]:
        mails = {str(call.arguments) for call in context.tool_calls if call.name == "mail" and not call.error}
        return len(mails) == 1, "" if len(mails) == 1 else "Call mail."

    agent = ReflexionAgent(
        tools_of(shop), model, evaluators=[forced_failure, is_refunded, queues_one_mail], max_trials=4, max_steps=6
    )
    result = agent.run(TASK)
    show_result(result)
    print(f"Refunds: {shop.refunds}\nOutbox: {shop.outbox}")
    return result


if __name__ == "__main__":
    main(choose_model(), Shop())
