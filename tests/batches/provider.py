"""A server on loopback that speaks OpenAI's protocol for files and batches, at Azure's paths too."""

import json
from email import message_from_bytes
from urllib.parse import parse_qs, urlsplit

from tests.loopback import Http, Loopback


class BatchProvider(Loopback):
    def __init__(self):
        super().__init__()
        self.files, self.batches, self.keys = {}, {}, set()
        self.fault = None
        """An HTTP status for requests to start a batch."""
        self.starts_anyway = False
        self.errors = []
        """An `Http` for each of the next requests of any kind, or None to let one through."""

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

    def respond(self, path, headers, data):
        if self.errors and (error := self.errors.pop(0)):
            return error
        return self._get(urlsplit(path)) if data is None else self._post(urlsplit(path), headers, data)

    def _post(self, address, headers, data):
        self.keys.add(headers["api-key"] or headers["Authorization"].removeprefix("Bearer "))
        if address.path.endswith("/files"):
            form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + data)
            [file] = [part for part in form.get_payload() if part.get_filename()]
            file_id = self.add_file(file.get_payload(decode=True))
            about = {"filename": file.get_filename(), "purpose": "batch", "status": "processed"}
            return {"id": file_id, "object": "file", "bytes": 1, "created_at": 0, **about}
        batch = self.add_batch(json.loads(data)) if self.starts_anyway or not self.fault else None
        return Http(self.fault, f"No, {', '.join(self.keys)}") if self.fault else batch

    def _get(self, address):
        *_, before, last = address.path.split("/")
        if last == "batches":
            # Newest first, and one to a page.
            ids = list(reversed(self.batches))
            rest = ids[ids.index(after[0]) + 1 :] if (after := parse_qs(address.query).get("after")) else ids
            page = [self.batches[each] for each in rest[:1]]
            return {"object": "list", "data": page, "has_more": len(rest) > 1}
        found = self.files.get(before) if last == "content" else self.batches.get(last)
        return found or Http(404, "Not found")
