from examples import support_agent
from reflexion_agent.testing import ScriptedModel, answer, code


def mail(to, body):
    return code(f"mail({to!r}, {body!r})")


def test_one_refund_and_one_mail_that_passed_its_check():
    refund, shop = code("refund(1042)"), support_agent.Shop()
    first = code("print(look_up(1042))"), refund, mail("ann@example.org", "Order 1042, first draft."), answer("Done.")
    mails = (
        mail("bo@example.org", "Order 1042."),
        mail("ann@example.org", "Hi."),
        mail("ann@example.org", "Refunded 1042."),
    )
    result = support_agent.main(ScriptedModel(*first, "Be brief.", refund, *mails, answer("Done.")), shop)

    assert (result.success, shop.refunds, shop.outbox) == (True, [1042], [("ann@example.org", "Refunded 1042.")])
    assert [(effect["trial"], effect["name"]) for effect in result.effects] == [(1, "refund"), (2, "mail")]
