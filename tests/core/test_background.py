import gc
from threading import Event

from hmdp.core.background import PeriodicTask


def test_a_task_leaves_an_application_alone_while_its_connections_are_collected():
    closing, used_while_closing = Event(), []
    task = PeriodicTask("Reading", lambda _: used_while_closing.append(closing.is_set()), 0.01)

    class Services:
        def __del__(self):
            closing.set()
            task.thread.join(1)  # closing a connection lets other threads run too

    services = Services()
    services.app = services  # a cycle, as with a real application
    task.start(services)
    task.has_run.wait(10)
    del services
    for _ in range(100):  # it survives a collection during the task's turn
        if not closing.is_set():
            gc.collect()

    task.thread.join(10)
    assert not task.thread.is_alive()
    assert set(used_while_closing) == {False}
