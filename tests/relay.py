"""A network between hmdp and a server on loopback: replies can be late, or one can be lost."""

import asyncio
import re
import threading


class Relay:
    """`delay` is in seconds. The next request that matches `lose_reply_to` gets no reply."""

    def __init__(self, server_port, delay=0):
        self.delay, self.lose_reply_to = delay, None
        self.round_trips = 0
        self._server_port = server_port
        self._is_listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        self._is_listening.wait(10)

    def in_place_of_the_server(self, url):
        return url.replace(f":{self._server_port}", f":{self.port}")

    async def _serve(self):
        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_exception_handler(lambda *_: None)  # connections are cut at the end
        listener = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.port = listener.sockets[0].getsockname()[1]
        self._is_listening.set()
        await self._stopped.wait()
        listener.close()

    async def _connect(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
        is_waiting = loses_the_reply = False

        async def requests():
            nonlocal is_waiting, loses_the_reply
            while data := await from_client.read(1 << 20):
                self.round_trips += not is_waiting
                is_waiting = True
                if self.lose_reply_to and re.search(self.lose_reply_to, data):
                    self.lose_reply_to, loses_the_reply = None, True
                to_server.write(data)

        async def replies():
            nonlocal is_waiting
            while (data := await from_server.read(1 << 20)) and not loses_the_reply:
                is_waiting = False
                late.put_nowait((self._loop.time() + self.delay, data))

        async def deliveries():
            while True:
                due, data = await late.get()
                await asyncio.sleep(due - self._loop.time())
                to_client.write(data)

        late = asyncio.Queue()
        tasks = [asyncio.create_task(each()) for each in (requests, replies, deliveries)]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            to_client.close()
            to_server.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join()
