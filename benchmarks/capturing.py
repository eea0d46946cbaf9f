"""What a capture adds to each request, beside a bare httpx loop that asks the same and keeps nothing.

python benchmarks/capturing.py
"""

import json
import multiprocessing
import random
import sys
import tempfile
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import click
import httpx

from judging import Workbench

TARGET_MS = 3
DOCUMENTS = 5_000


def serve(k: int, ports: "multiprocessing.Queue[int]") -> None:
    """Answers as Elasticsearch does, with documents of a thousand characters."""
    generator = random.Random(0)
    sources = [{"title": f"Title {n}", "text": generator.randbytes(500).hex()} for n in range(DOCUMENTS)]
    hits = [json.dumps({"_id": str(n), "_score": 1.5, "_source": one}) for n, one in enumerate(sources)]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = f'{{"timed_out": false, "hits": {{"hits": [{",".join(generator.sample(hits, k))}]}}}}'.encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *arguments: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


def bare(url: str, texts: list[str], k: int) -> None:
    with httpx.Client(trust_env=False) as client:
        for text in texts:
            client.post(f"{url}/_search", json={"query": {"match": {"text": text}}, "size": k}).json()


def captured(url: str, texts: list[str], k: int) -> None:
    engine = {"engine": "elasticsearch", "url": url, "request": {"query": {"match": {"text": "{{query}}"}}}}
    with tempfile.TemporaryDirectory() as folder:
        Workbench().baselines.capture_runs({"query_id": texts, "text": texts}, folder, engine=engine, k=k)


@click.command()
@click.option("--queries", default=2000, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(queries: int, repeats: int) -> None:
    """Processor time of the asking process, so the server's work and any waiting are left out."""
    texts, missed = [f"query{number}" for number in range(queries)], False
    for k in (10, 100):
        ports: multiprocessing.Queue[int] = multiprocessing.Queue()
        server = multiprocessing.Process(target=serve, args=(k, ports), daemon=True)
        server.start()
        url, best = f"http://127.0.0.1:{ports.get()}/index", {}
        for _ in range(repeats):
            for asking in (bare, captured):
                start = time.process_time()
                asking(url, texts, k)
                each = (time.process_time() - start) * 1000 / queries
                best[asking] = min(each, best.get(asking, each))
        server.terminate()
        added = best[captured] - best[bare]
        missed |= added > TARGET_MS
        print(
            f"{k:3} results: httpx {best[bare]:.2f} ms, capture {best[captured]:.2f} ms, {added:+.2f} ms a request"
        )
    sys.exit(missed)


if __name__ == "__main__":
    main()
