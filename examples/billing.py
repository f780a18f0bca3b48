"""Charge a customer and mail her. However many trials it takes, she is charged once and gets one mail.

The ledger and the outbox are only in memory: no money moves, and no mail leaves.
"""

from smolagents import Model, Tool, tool

from reflexion_agent import Context, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.tools import deferred, once

TASK = "Charge Ann 40 dollars. Then mail Ann her receipt number. Then say what you did."


def billing_tools(ledger: dict[str, tuple[str, int]], outbox: list[tuple[str, str]]) -> list[Tool]:
    @tool
    def charge(customer: str, dollars: int) -> str:
        """Charges a customer, and gives the receipt number.

        Args:
            customer: The customer's name.
            dollars: The amount.
        """
        receipt = f"R-{1001 + len(ledger)}"
        ledger[receipt] = (customer, dollars)
        return receipt

    @tool
    def send_mail(customer: str, text: str) -> str:
        """Sends a mail to a customer.

        Args:
            customer: The customer's name.
            text: What the mail says.
        """
        outbox.append((customer, text))
        return "Sent."

    return [once(charge), deferred(send_mail)]


def main(model: Model, ledger: dict[str, tuple[str, int]], outbox: list[tuple[str, str]]) -> ReflexionResult:
    def mails_the_receipt(answer: object, context: Context) -> tuple[bool, str]:
        """The mail is only queued as yet, so a wrong one is never sent."""
        if [dollars for _, dollars in ledger.values()] != [40]:
            return False, f"There should be one charge of 40 dollars. The ledger holds {ledger}."
        (receipt,) = ledger
        mails = {str(call.arguments) for call in context.tool_calls if call.name == "send_mail" and not call.error}
        if len(mails) != 1 or receipt not in mails.pop():
            return False, f"Call send_mail once, with {receipt} in its text."
        return True, ""

    agent = ReflexionAgent(
        billing_tools(ledger, outbox),
        model,
        success_criteria="At most 20 words.",
        evaluators=[mails_the_receipt],
        max_trials=3,
        max_steps=4,
    )
    result = agent.run(TASK)
    show_result(result)
    print(f"Ledger: {ledger}\nOutbox: {outbox}")
    return result


if __name__ == "__main__":
    main(choose_model(), ledger={}, outbox=[])
