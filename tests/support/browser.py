"""Drives headless Chromium on local files, through the DevTools protocol on a pair of pipes."""
import base64
import json
import os
import subprocess
from pathlib import Path

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--remote-debugging-pipe"]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, chromium, folder):
        flags = [*FLAGS, f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", chromium, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.process.stdin.close()
        self.process.wait(30)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            piece = self.process.stdout.read1(1 << 20)
            assert piece, "Chromium has ended"
            self.unread += piece
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, event):
        return [message["params"] for message in self.events if message["method"] == event]

    def open(self, path, fragment="", width=1280, height=900, scheme="light", scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.load("Page.navigate", url="about:blank")
        self.events.clear()
        self.load("Page.navigate", url=Path(path).resolve().as_uri() + fragment)

    def reload(self):
        """The page asks for it, so that it cannot overtake the page's last change of URL."""
        self.load("Runtime.evaluate", expression="location.reload()")

    def load(self, method, **params):
        loads = len(self.seen("Page.loadEventFired"))
        self.call(method, **params)
        while len(self.seen("Page.loadEventFired")) == loads:
            self.events.append(self.receive())
        self.evaluate("window.page?.then(() => {})")

    def go(self, steps):
        """Back or Forward, within one document."""
        self.evaluate(f"""new Promise((done) => {{
            addEventListener("popstate", () => setTimeout(done), {{once: true}});
            history.go({steps}); }})""")

    def evaluate(self, expression):
        """The value of a JavaScript expression, once it has one if it is a promise."""
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, condition):
        self.evaluate(f"""new Promise((done, fail) => {{
            setTimeout(() => fail(new Error("it never came true")), 60000);
            const check = () => ({condition}) ? done() : setTimeout(check, 10);
            check(); }})""")

    def each(self, selector, expression):
        """The expression for each element `e` that matches and is displayed."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((e) => e.checkVisibility()).map((e) => {expression})""")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def in_window(self, selector):
        """For each match, whether all of it can be seen without scrolling."""
        return self.each(selector, """((r) => r.left >= 0 && r.top >= 0 && r.bottom <= innerHeight
            && r.right <= document.documentElement.clientWidth)(e.getBoundingClientRect())""")

    def scrolls_sideways(self):
        return self.evaluate("((e) => e.scrollWidth > e.clientWidth)(document.documentElement)")

    def focused(self):
        return self.evaluate("document.activeElement.id || document.activeElement.textContent")

    def point(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def drag(self, start, end, y):
        for kind, x in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", buttons=1,
                      clickCount=1)

    def click_on(self, selector, label=""):
        """Clicks the first displayed match whose text starts with `label`."""
        self.click(*self.evaluate(f"""(async () => {{
            const e = [...document.querySelectorAll({json.dumps(selector)})].find(
                (e) => e.checkVisibility() && e.textContent.startsWith({json.dumps(label)}));
            e.scrollIntoView({{block: "nearest"}});
            // What is laid out only near the window has its true size a frame or two later.
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            const r = e.getClientRects()[0];
            return [r.x + r.width / 2, r.y + r.height / 2]; }})()"""))

    def press(self, *keys, ctrl=False, shift=False):
        for key in keys:
            text = "" if ctrl else {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            code = KEY_CODES.get(key) or (ord(key.upper()) if key.isalnum() else 0)
            event = {"key": key, "windowsVirtualKeyCode": code, "modifiers": 2 * ctrl + 8 * shift}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def check_clean(self):
        """No script has failed, and the browser has had nothing to complain of."""
        assert self.seen("Runtime.exceptionThrown") == []
        assert [each for each in self.seen("Log.entryAdded")
                if each["entry"]["level"] == "error"] == []

    def requested(self):
        return {each["request"]["url"] for each in self.seen("Network.requestWillBeSent")}

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
