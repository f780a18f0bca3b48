import pytest
from smolagents import tool


@pytest.fixture
def done():
    return []


@pytest.fixture
def refund(done):
    @tool
    def refund(order: int) -> str:
        """Refund an order.

        Args:
            order: Its number.
        """
        done.append(order)
        return f"Refunded {order}."

    return refund


@pytest.fixture
def mail(done):
    @tool
    def mail(to: str, body: str, cc: str | None = None) -> str:
        """Send a mail.

        Args:
            to: Who gets it.
            body: What it says.
            cc: Who gets a copy.
        """
        done.append(body)
        return "Sent."

    return mail
