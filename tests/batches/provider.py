"""A server on loopback that speaks OpenAI's protocol for files and batches, at Azure's paths too."""

import json
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class BatchProvider:
    def __init__(self):
        self.files, self.batches, self.keys = {}, {}, set()
        self.fault = None
        """An HTTP status for requests to start a batch."""
        self.starts_anyway = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self

    @property
    def address(self):
        return f"http://127.0.0.1:{self._server.server_port}"

    def requests(self, batch_id):
        return [json.loads(line) for line in self.files[self.batches[batch_id]["input_file_id"]].splitlines()]

    def end(self, batch_id, status="completed", output=(), errors=(), **fields):
        for field, lines in (("output_file_id", output), ("error_file_id", errors)):
            if lines:
                fields[field] = self.add_file("".join(json.dumps(line) + "\n" for line in lines).encode())
        self.batches[batch_id] |= {"status": status, **fields}

    def add_file(self, data):
        self.files[file_id := f"file-{len(self.files)}"] = data
        return file_id

    def add_batch(self, terms):
        batch = {
            "id": f"batch_{len(self.batches)}",
            "object": "batch",
            "created_at": 0,
            "status": "in_progress",
        }
        self.batches[batch["id"]] = batch | terms
        return batch | terms

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider, data = self.server.provider, self.rfile.read(int(self.headers["Content-Length"]))
        provider.keys.add(self.headers["api-key"] or self.headers["Authorization"].removeprefix("Bearer "))
        if urlsplit(self.path).path.endswith("/files"):
            form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + data)
            [file] = [part for part in form.get_payload() if part.get_filename()]
            file_id = provider.add_file(file.get_payload(decode=True))
            about = {"filename": file.get_filename(), "purpose": "batch", "status": "processed"}
            return self._send({"id": file_id, "object": "file", "bytes": 1, "created_at": 0, **about})
        batch = provider.add_batch(json.loads(data)) if provider.starts_anyway or not provider.fault else None
        if provider.fault:
            return self._send({"error": {"message": f"No, {', '.join(provider.keys)}"}}, provider.fault)
        return self._send(batch)

    def do_GET(self):
        provider, address = self.server.provider, urlsplit(self.path)
        *_, before, last = address.path.split("/")
        if last == "batches":
            # Newest first, and one to a page.
            ids = list(reversed(provider.batches))
            rest = ids[ids.index(after[0]) + 1 :] if (after := parse_qs(address.query).get("after")) else ids
            page = [provider.batches[each] for each in rest[:1]]
            return self._send({"object": "list", "data": page, "has_more": len(rest) > 1})
        found = provider.files.get(before) if last == "content" else provider.batches.get(last)
        return self._send(found) if found else self._send({"error": {"message": "Not found"}}, 404)

    def _send(self, payload, status=200):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
