from reflexion_agent import Reflexion
from reflexion_agent.tools import checked, read_only


def test_an_attempts_checks_share_the_earlier_calls_but_see_its_own_so_far():
    contexts = []

    def look_up(order):
        return order

    def is_known(order, context):
        contexts.append(context)
        return True

    find = checked(read_only(look_up), order=is_known)
    orders = iter([(1,), (2,), (3, 4)])
    loop = Reflexion(lambda *_: sum(map(find, next(orders))), evaluators=[lambda total: total == 7], strategy="retry")
    assert loop.run("Look up the orders.").trials == 3
    third, fourth = contexts[-2:]
    assert third.earlier_tool_calls is fourth.earlier_tool_calls
    assert [call.result for call in fourth.earlier_tool_calls] == [1, 2]
    assert ([call.result for call in fourth.tool_calls], third.tool_calls) == ([3], ())
    assert third.memo is not fourth.memo
