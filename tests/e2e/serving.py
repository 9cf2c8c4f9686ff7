"""Runs `ctrace report --serve`, and asks it things."""
import http.client
import json
import re
import time

from harness import CTRACE, TIMEOUT_S


class Served:
    def __init__(self, start, *words, program=CTRACE):
        self.process = start(program, "report", "--serve", *words)
        line = self.process.stdout.readline()
        match = re.search(r"http://127\.0\.0\.1:(\d+)/(\w+)/", line)
        assert match, line + self.process.stderr.read()
        self.address, self.port, self.token = match[0], int(match[1]), match[2]

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def json(self, query):
        status, body = self.request(f"/{self.token}/{query}")
        assert status == 200
        return json.loads(body)

    def figures(self, low, high):
        """The exact ones, by name."""
        names = self.json("meta")["functions"]
        while (figures := self.json(f"figures?from={low}&to={high}"))["isEstimate"]:
            time.sleep(0.02)
        return {names[str(row["id"])][0]: row for row in figures["rows"]}
