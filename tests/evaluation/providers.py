"""A loopback server for the model under evaluation."""

from tests.loopback import ChatServer, Http


class Provider(ChatServer):
    def __init__(self):
        super().__init__()
        self.bodies = []
        self.reply = lambda body: "Answer: A"
        """Text, a `Finish`, or a status and a message."""
        self.tokens = lambda body: 2000

    def settings(self, name, **more):
        return {"name": name, "api_base": self.address, **more}

    def answer(self, body, key):
        self.bodies.append(body)
        reply = self.reply(body)
        return Http(*reply) if isinstance(reply, tuple) else reply

    def usage(self, body):
        return self.tokens(body), 3


def parts(body):
    content = body["messages"][-1]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(body):
    return parts(body)[-1]["text"]


def pictures_of(body):
    return [part["image_url"]["url"] for part in parts(body) if part["type"] == "image_url"]
