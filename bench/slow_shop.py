"""An application with a slow route of its own, for the `loads` benchmark."""

import time

from flask import Flask

from hmdp import Hmdp

app = Flask(__name__)
Hmdp(app)


@app.get("/report")
def report() -> dict[str, bool]:
    time.sleep(2)
    return {"success": True}
